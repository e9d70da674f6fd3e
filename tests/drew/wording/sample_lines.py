"""Lines that are drawn from their types. Hypothesis would take longer to draw one than a test takes to check it."""

import ast
import inspect
from random import Random

from msgspec import inspect as shapes

from drew.model.prs.watch import PhaseDetail
from drew.prs import phase

MARKUP = "<!here> <@U1> &lt; {0}"
# DREW fills these fields itself, with the id of someone who is meant to be pinged.
USER_ID_FIELDS = ("user", "requester", "approver")


def constants(node):
    """The strings that an argument can be: a constant, or either side of a conditional."""
    if isinstance(node, ast.IfExp):
        return constants(node.body) + constants(node.orelse)
    assert isinstance(node, ast.Constant), f"Spell out the phase and the cause in line {node.lineno} of phase.py."
    return [node.value]


def phases_and_causes():
    """Read from the source, since no set of snapshots is sure to reach a branch that was just added."""
    found = set()
    for node in ast.walk(ast.parse(inspect.getsource(phase))):
        match node:
            case ast.Call(func=ast.Name("PhaseEvidence"), args=[name, *cause]):
                causes = constants(cause[0]) if cause else [""]
                found |= {(one, why) for one in constants(name) for why in causes}
    return sorted(found)


PHASES_AND_CAUSES = phases_and_causes()


class Chooser(Random):
    """It takes each member of a union or a literal once before it takes any again."""

    def __init__(self, seed):
        super().__init__(seed)
        self.not_yet_taken = {}

    def member_of(self, members):
        left = self.not_yet_taken.setdefault(id(members), list(members))
        return left.pop() if left else self.choice(members)


def sample_lines(kind, count):
    """The same ones on every run. There are more than `count` for a type with many cases, and fewer for a small one."""
    shape, random, lines = shapes.type_info(kind), Chooser(kind.__name__), []
    for _ in range(5 * count):
        if (line := draw(shape, random)) not in lines:
            lines.append(line)
        if len(lines) >= count and not any(random.not_yet_taken.values()):
            break
    return lines


def draw(shape, random):
    match shape:
        case shapes.StrType():
            return random.choice([MARKUP, "", f"https://ci.example/|>{MARKUP}"])
        case shapes.IntType() | shapes.FloatType():
            return random.choice([1, 0, 4000])
        case shapes.BoolType():
            return random.choice([False, True])
        case shapes.NoneType():
            return None
        case shapes.LiteralType(values=choices):
            return random.member_of(choices)
        case shapes.UnionType(types=options):
            return draw(random.member_of(options), random)
        case shapes.VarTupleType(item_type=item):
            return tuple(draw(item, random) for _ in range(random.randint(1, 2)))
        case shapes.DictType(key_type=key, value_type=value):
            return {draw(key, random): draw(value, random) for _ in range(random.randint(0, 2))}
        case shapes.StructType(cls=cls, fields=fields):
            drawn = {field.name: draw(field.type, random) for field in fields}
            drawn |= {name: "UMEANT" for name in USER_ID_FIELDS if name in drawn}
            if "people" in drawn:
                drawn["people"] = ("UMEANT",)
            if cls is PhaseDetail:
                drawn["phase"], drawn["cause"] = random.choice(PHASES_AND_CAUSES)
            return cls(**drawn)
    raise NotImplementedError(shape)

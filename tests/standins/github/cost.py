"""What a GraphQL operation costs, and the limits on its page sizes, from its text alone."""

from graphql import FieldNode, FragmentDefinitionNode, FragmentSpreadNode, get_named_type, value_from_ast_untyped

from tests.standins.github.refusals import Refusal

MAX_PAGE = 100
MAX_NODES = 500_000


class Cost:
    def __init__(self, schema, document, operation, variables):
        self.requests = self.nodes = 0
        self._schema = schema
        self._fragments = {d.name.value: d for d in document.definitions if isinstance(d, FragmentDefinitionNode)}
        defaults = [each for each in operation.variable_definitions or () if each.default_value]
        self._variables = {each.variable.name.value: value_from_ast_untyped(each.default_value) for each in defaults}
        self._variables |= variables
        self._walk(operation, schema.get_root_type(operation.operation), 1)
        if self.nodes > MAX_NODES:
            message = f"This query requests up to {self.nodes:,} possible nodes which exceeds the maximum limit."
            raise Refusal(200, message, "MAX_NODE_LIMIT_EXCEEDED")
        self.points = max(1, (self.requests + 50) // 100)

    def _fields(self, node, parent):
        for selection in node.selection_set.selections:
            if isinstance(selection, FieldNode):
                yield selection, parent
                continue
            fragment = self._fragments[selection.name.value] if isinstance(selection, FragmentSpreadNode) else selection
            condition = fragment.type_condition
            yield from self._fields(fragment, self._schema.type_map[condition.name.value] if condition else parent)

    def _walk(self, node, node_type, parents):
        for field, parent in self._fields(node, node_type):
            name = field.name.value
            if not field.selection_set or name.startswith("__"):
                continue
            field_type, children = get_named_type(parent.fields[name].type), parents
            arguments = {a.name.value: value_from_ast_untyped(a.value, self._variables) for a in field.arguments or ()}
            if field_type.name.endswith("Connection"):
                children *= self._page_size(field, field_type, arguments)
                self.requests += parents
                self.nodes += children
            elif isinstance(ids := arguments.get("ids"), list):
                if len(ids) > MAX_PAGE:
                    raise Refusal(200, f"You may not provide more than {MAX_PAGE} node ids.", "ARGUMENT_LIMIT")
                children *= len(ids)
            self._walk(field, field_type, children)

    def _page_size(self, field, field_type, arguments):
        name = field.name.value
        sizes = [arguments[end] for end in ("first", "last") if isinstance(arguments.get(end), int)]
        if not sizes and not any(
            child.name.value in ("nodes", "edges") for child, _ in self._fields(field, field_type)
        ):
            return 0
        if len(sizes) != 1:
            message = f"You must provide a `first` or `last` value to properly paginate the `{name}` connection."
            raise Refusal(200, message, "MISSING_PAGINATION_BOUNDARIES")
        if not 1 <= sizes[0] <= MAX_PAGE:
            message = f"Requesting {sizes[0]} records on the `{name}` connection is outside 1 to {MAX_PAGE}."
            raise Refusal(200, message, "EXCESSIVE_PAGINATION")
        return sizes[0]

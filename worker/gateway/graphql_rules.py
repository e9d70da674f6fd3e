"""Reads a GraphQL request for what it does: root fields with their variables filled in, never names or aliases."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphql import GraphQLError, Undefined, Visitor, parse, print_ast, value_from_ast_untyped, visit
from graphql.language import ast

from drew.wording import refusals
from worker.gateway.github_actions import (
    Action,
    InRepository,
    OnPr,
    OpenPr,
    only,
    only_comment,
    own_head,
    said_in,
    text_at,
)
from worker.gateway.graphql_fields import Zone, may_read, zone_after
from worker.gateway.visit import Refuse

_MOST_TOKENS = 20_000
_MOST_ACTIONS = 100
# For each mutation: the input that names its target, and the other inputs that it may have.
_MUTATIONS = {
    "createPullRequest": ("repositoryId", "baseRefName headRefName title body draft maintainerCanModify"),
    "updatePullRequest": ("pullRequestId", "baseRefName title body"),
    "addComment": ("subjectId", "body"),
    "addPullRequestReview": ("pullRequestId", "body event commitOID comments threads"),
    "addPullRequestReviewThreadReply": ("pullRequestReviewThreadId", "body"),
    "resolveReviewThread": ("threadId", ""),
    "unresolveReviewThread": ("threadId", ""),
    "requestReviews": ("pullRequestId", "userIds teamIds botIds union"),
    "requestReviewsByLogin": ("pullRequestId", "userLogins teamSlugs botLogins union"),
    "markPullRequestReadyForReview": ("pullRequestId", ""),
}


class GraphqlRequest:
    """`body` is the request written out again from what was judged, which is what goes upstream."""

    def __init__(self, given: Mapping[str, object], repo: str) -> None:
        self._repo = repo
        self._seen: set[tuple[str, Zone | None]] = set()
        try:
            document = parse(text_at(given, "query"), no_location=True, max_tokens=_MOST_TOKENS)
            visit(document, _NoRepeats())
            operation = self._only_operation(document)
            self._variables = _variables(operation, given.get("variables"))
            self.writes = operation.operation != ast.OperationType.QUERY
            judge = self._mutation if self.writes else self._query
            self.actions = [action for field in self._fields(operation.selection_set, None) for action in judge(field)]
            self.body = {"query": print_ast(document), "variables": self._variables}
        except (GraphQLError, RecursionError) as error:
            raise Refuse(refusals.unreadable(getattr(error, "message", "it is nested too deeply"))) from None
        if len(self.actions) > _MOST_ACTIONS:
            raise Refuse(refusals.unreadable("it does too many things at once"))

    def _only_operation(self, document: ast.DocumentNode) -> ast.OperationDefinitionNode:
        fragments = [one for one in document.definitions if isinstance(one, ast.FragmentDefinitionNode)]
        _no_repeats(fragments)
        self._fragments = {fragment.name.value: fragment for fragment in fragments}
        match [one for one in document.definitions if not isinstance(one, ast.FragmentDefinitionNode)]:
            case [ast.OperationDefinitionNode() as operation]:
                return operation
        raise GraphQLError("a request holds exactly one operation")

    def _fields(self, selections: ast.SelectionSetNode, zone: Zone | None) -> Iterator[ast.FieldNode]:
        """Type conditions and @skip are ignored, so whatever could run is judged. A fragment is judged once a zone."""
        for selection in selections.selections:
            match selection:
                case ast.FieldNode():
                    yield selection
                case ast.InlineFragmentNode():
                    yield from self._fields(selection.selection_set, zone)
                case ast.FragmentSpreadNode() if (selection.name.value, zone) not in self._seen:
                    self._seen.add((selection.name.value, zone))
                    if selection.name.value not in self._fragments:
                        raise GraphQLError(f"unknown fragment {selection.name.value}")
                    yield from self._fields(self._fragments[selection.name.value].selection_set, zone)

    def _arguments(self, field: ast.FieldNode) -> dict[str, Any]:
        return {one.name.value: value_from_ast_untyped(one.value, self._variables) for one in field.arguments or ()}

    def _check_below(self, parent: ast.FieldNode, zone: Zone) -> None:
        for field in self._fields(parent.selection_set, zone) if parent.selection_set else ():
            name = field.name.value
            below = zone_after(zone, name) if field.selection_set else zone if may_read(zone, name) else None
            if below is None:
                raise Refuse(refusals.field_not_allowed(name))
            self._check_below(field, below)

    def _query(self, field: ast.FieldNode) -> list[Action]:
        zone: Zone = "inside"
        ids: list[object] = []
        match field.name.value, self._arguments(field):
            case "repository", arguments:
                if f"{text_at(arguments, 'owner')}/{text_at(arguments, 'name')}".lower() != self._repo.lower():
                    raise Refuse(refusals.other_repository(self._repo))
            case "node", {"id": node_id}:
                ids = [node_id]
            case "nodes", {"ids": list(node_ids)}:
                ids = node_ids
            case "viewer", _:
                zone = "outside"
            case "rateLimit" | "__type" | "__schema" | "__typename", _:
                zone = "free"
            case name, _:
                raise Refuse(refusals.field_not_allowed(name))
        self._check_below(field, zone)
        return [InRepository(text_at({"id": node_id}, "id")) for node_id in ids]

    def _mutation(self, field: ast.FieldNode) -> list[Action]:
        name, given = field.name.value, self._arguments(field).get("input")
        if name not in _MUTATIONS or not isinstance(given, dict):
            raise Refuse(refusals.action_not_allowed(name))
        target_key, other_keys = _MUTATIONS[name]
        given = {key: value for key, value in given.items() if value is not Undefined}
        only(given, (target_key, "clientMutationId", *other_keys.split()), name)
        self._check_below(field, "inside")
        target = text_at(given, target_key)
        if name == "createPullRequest":
            return [InRepository(target), OpenPr(own_head(text_at(given, "headRefName"), self._repo))]
        if name == "addPullRequestReview":
            only_comment(given)
        return [OnPr(target), *(said_in(given) if name.startswith("add") else ())]


def _variables(operation: ast.OperationDefinitionNode, given: object) -> dict[str, Any]:
    if not isinstance(given, dict | None):
        raise GraphQLError("variables must be an object")
    definitions = operation.variable_definitions or ()
    _no_repeats([one.variable for one in definitions])
    defaults = {
        one.variable.name.value: value_from_ast_untyped(one.default_value) for one in definitions if one.default_value
    }
    return defaults | (given or {})


def _no_repeats(nodes: Sequence[Any]) -> None:
    """Where a name stands twice, GitHub might use the one that was not judged."""
    if len({node.name.value for node in nodes}) < len(nodes):
        raise GraphQLError("a name is given twice")


class _NoRepeats(Visitor):
    def enter_field(self, node: ast.FieldNode, *_: object) -> None:
        _no_repeats(node.arguments or ())

    def enter_object_value(self, node: ast.ObjectValueNode, *_: object) -> None:
        _no_repeats(node.fields)

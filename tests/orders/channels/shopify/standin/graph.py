"""Answers a GraphQL document from plain dicts, and prices it as Shopify's manual does.

A field is a value, or a function of its arguments. A list under a selection of `nodes` is a connection, and is paged.
"""

import base64
import json
from functools import cache

from graphql import FieldNode, FragmentSpreadNode, OperationDefinitionNode, Undefined, parse, value_from_ast_untyped

MOST_IN_A_PAGE = 250
_CONNECTION_COST, _MUTATION_COST = 2, 10


class Failed(Exception):
    """An entry of `errors`. It leaves its field null."""

    def __init__(self, message, code=None):
        self.error = {"message": message, **({"extensions": {"code": code}} if code else {})}


class Document:
    def __init__(self, text):
        definitions = parse(text, no_location=True).definitions
        (self.operation,) = [one for one in definitions if isinstance(one, OperationDefinitionNode)]
        self.fragments = {one.name.value: one for one in definitions if one is not self.operation}
        self.name, self.writes = self.operation.name.value, self.operation.operation.value == "mutation"
        self._selected = {}
        self.cost = _MUTATION_COST * len(self.fields(self.operation)) if self.writes else self._cost(self.operation)

    def fields(self, node, type=None):
        """Those that are selected of an object of this type, or of any type."""
        if (id(node), type) not in self._selected:
            found = []
            for one in node.selection_set.selections:
                one = self.fragments[one.name.value] if isinstance(one, FragmentSpreadNode) else one
                if isinstance(one, FieldNode):
                    found.append(one)
                elif type in (None, one.type_condition.name.value):
                    found += self.fields(one, type)
            self._selected[id(node), type] = found
        return self._selected[id(node), type]

    def nodes(self, field):
        return next((one for one in self.fields(field) if one.name.value == "nodes"), None)

    def _cost(self, node):
        """A scalar is free, an object costs 1, and a connection its node times `first`.

        Fragments on several types select the same field once, as an interface costs only its dearest type.
        """
        costs = {}
        for field in self.fields(node):
            if field.selection_set and (nodes := self.nodes(field)):
                cost = _CONNECTION_COST + arguments(field, {})["first"] * (1 + self._cost(nodes))
            else:
                cost = 1 + self._cost(field) if field.selection_set else 0
            costs[(field.alias or field.name).value] = cost
        return sum(costs.values())


document = cache(Document)


def arguments(node, variables):
    values = {one.name.value: value_from_ast_untyped(one.value, variables) for one in node.arguments or ()}
    return {name: value for name, value in values.items() if value is not Undefined}


class Run:
    def __init__(self, document, variables, root):
        self.document, self.variables, self.errors, self.objects = document, variables, [], 0
        self.data = self._object(document.operation, root, [])
        self.cost = document.cost if document.writes else min(self.objects, document.cost)

    def _object(self, node, source, path):
        answer = {}
        for field in self.document.fields(node, source.get("__typename")):
            key = (field.alias or field.name).value
            try:
                answer[key] = self._field(field, source[field.name.value], [*path, key])
            except Failed as failure:
                answer[key] = None
                self.errors.append(failure.error | {"path": [*path, key]})
        return answer

    def _field(self, field, value, path):
        if not field.selection_set:
            return value() if callable(value) else value
        given = arguments(field, self.variables)
        for directive in field.directives or ():
            given[directive.name.value] = arguments(directive, self.variables)
        paged = self.document.nodes(field)
        first, after = given.pop("first", None), given.pop("after", None)
        value = value(**given) if callable(value) else value
        if paged:
            value = _page(value, first, after)
        if isinstance(value, list):
            self.objects += len(value)
            return [self._object(field, one, [*path, at]) for at, one in enumerate(value)]
        self.objects += value is not None
        return value and self._object(field, value, path)


def _page(nodes, first, after):
    """As Shopify's, a cursor holds the last node's place in the sort, so it outlasts changes to other nodes."""
    if not first or first > MOST_IN_A_PAGE:
        raise Failed(f"first must be given, and cannot exceed {MOST_IN_A_PAGE}.")
    start = after and json.loads(base64.b64decode(after))
    rest = [(place, node) for at, node in enumerate(nodes) if (place := node.get("place", [at])) > (start or [])]
    page = rest[:first]
    end = base64.b64encode(json.dumps(page[-1][0]).encode()).decode() if page else None
    return {"nodes": [node for _, node in page], "pageInfo": {"hasNextPage": len(rest) > first, "endCursor": end}}

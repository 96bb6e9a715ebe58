"""Holds an exchange with the stand-in to Shopify's published schema, which `make shopify-schema` fetches."""

import gzip
import json
import os
import re
import tarfile
from functools import cache

import graphql

PACKAGE = os.environ.get("SHOPIFY_SCHEMA")
_DECIMAL = r"-?\d+(\.\d+)?"
#: Shopify's own scalars travel as text. Introspection cannot say so, and would let anything through.
_SCALARS = {
    "Decimal": _DECIMAL,
    "Money": _DECIMAL,
    "DateTime": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ",
    "URL": r"https?://\S+",
}
_ID = r"gid://shopify/[A-Za-z]+/[\w-]+"


@cache
def published(version):
    with tarfile.open(PACKAGE) as package:
        packed = package.extractfile(f"package/dist/data/admin_{version}.json.gz").read()
    # Shopify deprecates fields of objects and not of their interfaces, which a strict reader objects to.
    return graphql.build_client_schema(json.loads(gzip.decompress(packed))["data"], assume_valid=True)


@cache
def _valid(version, text):
    document = graphql.parse(text)
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    assert graphql.validate(published(version), document, rules) == []
    return document


def check_document(version, text):
    _valid(version, text)


def check_exchange(version, text, variables, answer):
    schema, document = published(version), _valid(version, text)
    operation = graphql.get_operation_ast(document)
    types = {
        one.variable.name.value: graphql.type_from_ast(schema, one.type) for one in operation.variable_definitions or ()
    }
    assert set(variables) <= set(types)
    for name, type in types.items():
        _check(type, variables.get(name), f"${name}")
    # Served again by the real types, the answer must come out the same, and with no error.
    served = graphql.execute_sync(
        schema, document, answer["data"], variable_values=variables, field_resolver=_resolve, type_resolver=_type_of
    )
    assert (served.errors, served.data) == (None, answer["data"])


def _resolve(source, info, **arguments):
    value = source[info.path.key]
    if graphql.is_leaf_type(graphql.get_named_type(info.return_type)):
        _check(info.return_type, value, f"{info.parent_type}.{info.field_name}")
    return value


def _type_of(value, info, abstract):
    if abstract.name == "Sale":
        name = {"SHIPPING": "SHIPPING_LINE"}.get(value["lineType"], value["lineType"]) + "_SALE"
    else:
        name = value["reason"] + "_AGREEMENT"
    return name.title().replace("_", "")


def _check(type, value, where):
    """Stricter than GraphQL's own coercion, which takes a number for an id and one value for a list."""
    if value is None:
        assert not graphql.is_non_null_type(type), f"{where} cannot be null"
    elif graphql.is_list_type(type := graphql.get_nullable_type(type)):
        assert isinstance(value, list), f"{where} is a list"
        for one in value:
            _check(type.of_type, one, where)
    elif graphql.is_input_object_type(type):
        for name, one in value.items():
            assert name in type.fields and not type.fields[name].deprecation_reason, f"{type} has no {name}"
            _check(type.fields[name].type, one, f"{where}.{name}")
    elif graphql.is_enum_type(type):
        assert value in type.values and not type.values[value].deprecation_reason, f"{where} cannot be {value}"
    elif type.name in ("String", "Int", "Float", "Boolean"):
        kind = {"String": str, "Int": int, "Float": float, "Boolean": bool}[type.name]
        assert value.__class__ is kind, f"{where} is a {type}, and not {value!r}"
    else:
        pattern = _ID if type.name == "ID" else _SCALARS[type.name]
        assert isinstance(value, str) and re.fullmatch(pattern, value), f"{where} is a {type}, and not {value!r}"

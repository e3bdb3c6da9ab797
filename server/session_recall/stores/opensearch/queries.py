"""Small pieces of OpenSearch's query language."""

import re
from collections.abc import Iterable

from session_recall.stores.opensearch.mappings import Json


def equal(field: str, value: object) -> Json:
    return {"term": {field: value}}


def among(field: str, values: Iterable[object]) -> Json:
    return {"terms": {field: list(values)}}


def within(field: str, **bounds: float | None) -> Json:
    """The bounds are named gt, gte, lt and lte. One that is None does not apply."""
    return {"range": {field: {name: bound for name, bound in bounds.items() if bound is not None}}}


def starting(field: str, prefix: str) -> Json:
    return {"prefix": {field: prefix}}


def without_wildcards(text: str) -> str:
    """Return a wildcard pattern for just this text."""
    return re.sub(r"[*?\\]", r"\\\g<0>", text)


def all_of(*clauses: Json) -> Json:
    return {"bool": {"filter": list(clauses)}}


def any_of(*clauses: Json) -> Json:
    return {"bool": {"should": list(clauses), "minimum_should_match": 1}} if clauses else {"match_none": {}}


def none_of(*clauses: Json) -> Json:
    return {"bool": {"must_not": list(clauses)}}


def tally(field: str, size: int, **options: object) -> Json:
    """Return the part of a request that counts the documents with each value of a field."""
    return {"size": 0, "aggs": {"tally": {"terms": {"field": field, "size": size, **options}}}}


def buckets(response: Json) -> list[Json]:
    """Return what `tally` found."""
    found: list[Json] = response["aggregations"]["tally"]["buckets"]
    return found


def sources(response: Json) -> list[Json]:
    return [hit["_source"] for hit in response["hits"]["hits"]]

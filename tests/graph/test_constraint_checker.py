"""Declared constraints are checked under an open world."""

from dataclasses import replace

import numpy as np
import pytest

from reasoner.graph.constraint_checker import ConstraintChecker, Violation
from reasoner.graph.constraints import Constraints
from reasoner.graph.loading import load_dataset
from reasoner.graph.triples import Triples


class Example:
    """Facts are written as "head relation tail", and types as "entity type"."""

    def __init__(self, facts, types=(), **axioms):
        rows = [fact.split() for fact in facts] + [[pair.split()[0], "exists", "world"] for pair in types]
        type_rows = [pair.split() for pair in types] or None
        dataset = load_dataset(rows, types=type_rows, columns="hrt", valid=0, test=0)
        self.dataset = replace(dataset, constraints=Constraints(**axioms))
        self.checker = ConstraintChecker(self.dataset, self.dataset.full_graph)

    def encode_facts(self, *facts):
        entities, relations = self.dataset.entities, self.dataset.relations
        names = (fact.split() for fact in facts)
        return Triples.from_array([[entities.index(h), relations.index(r), entities.index(t)] for h, r, t in names])

    def find_violations(self, *facts):
        return [Violation(code).name for code in self.checker.find_violations(self.encode_facts(*facts))]


def test_merging_keeps_each_axiom_once():
    first = Constraints(domains={"r": ["A"]}, inverses=[["r", "s"]], functional=["r"])
    merged = first.merge(Constraints(domains={"r": ["A", "B"], "s": ["C"]}, inverses=[["s", "r"]], functional=["s"]))
    assert merged.domains == {"r": ["A", "B"], "s": ["C"]}
    assert (len(merged.inverses), merged.functional) == (1, ["r", "s"])
    assert merged and not Constraints()


def test_domain_and_range_follow_subclasses_and_allow_missing_types():
    example = Example(
        ["ada at lyon", "untyped likes ada"],
        ["ada Person", "ben Student", "agent Agent", "r2 Droid", "lyon Office", "blue Team"],
        domains={"at": ["Person"]},
        ranges={"at": ["Office"]},
        superclasses={"Student": ["Person"], "Person": ["Agent"], "Droid": ["Robot"], "Robot": ["Agent"]},
        disjoint_types=[["Person", "Robot"]],
    )
    allowed = "ada at lyon", "ben at lyon", "agent at lyon", "untyped at lyon", "ada at untyped", "r2 likes blue"
    assert set(example.find_violations(*allowed)) == {"NONE"}
    assert example.find_violations("r2 at lyon", "ada at blue") == ["DOMAIN", "RANGE"]
    assert example.checker.describe_violations(example.encode_facts("ada at lyon", "r2 at lyon", "ada at blue")) == [
        "",
        "The domain of at is Person, but r2 has the type Droid.",
        "The range of at is Office, but blue has the type Team.",
    ]


@pytest.mark.parametrize(
    ("known_count", "disjoint_types", "expected"),
    [(1, [], "DOMAIN"), (8, [], "NONE"), (8, [["Person", "Student"]], "DOMAIN")],
)
def test_a_type_that_commonly_has_the_relation_is_a_subclass_unless_disjoint(known_count, disjoint_types, expected):
    facts = ["ada at lyon", *(f"s{index} at lyon" for index in range(known_count))]
    types = ["ada Person", *(f"s{index} Student" for index in range(10))]
    example = Example(facts, types, domains={"at": ["Person"]}, disjoint_types=disjoint_types)
    assert example.find_violations("s9 at lyon") == [expected]


def test_a_domain_without_instances_excludes_nothing():
    example = Example(["ada at lyon"], ["ada Human", "lyon City"], domains={"at": ["Person"]})
    assert example.find_violations("ada at lyon", "lyon at ada") == ["NONE", "NONE"]


def test_functional_violations_match_a_brute_force_count():
    rng = np.random.default_rng(0)
    known = {(f"e{h}", "rs"[r], f"e{t}") for h, r, t in rng.integers(0, [12, 2, 12], (14, 3))}
    example = Example(sorted(map(" ".join, known)), functional=["r"], inverses=[["r", "s"]])
    pairs = {(h, t) if r == "r" else (t, h) for h, r, t in known}
    for head in example.dataset.entities:
        for tail in example.dataset.entities:
            has_conflict = any(h == head and t != tail for h, t in pairs)
            expected = ["FUNCTIONAL", "INVERSE_FUNCTIONAL"] if has_conflict else ["NONE", "NONE"]
            assert example.find_violations(f"{head} r {tail}", f"{tail} s {head}") == expected


def test_a_functional_violation_names_the_other_answer():
    example = Example(["ada at lyon", "ada at oslo", "ben at oslo"], functional=["at"])
    assert example.checker.describe_violations(example.encode_facts("ada at lyon", "ben at oslo")) == [
        "at is functional, but ada also has oslo.",
        "",
    ]


def test_constraints_are_inherited_from_a_superproperty_and_an_unused_inverse():
    example = Example(
        ["ada leads acme"],
        ["ada Person", "acme Firm"],
        superproperties={"leads": ["worksFor"]},
        inverses=[["employs", "worksFor"]],
        domains={"employs": ["Firm"]},
    )
    assert example.find_violations("ada leads acme", "ada leads ada") == ["NONE", "RANGE"]


def test_an_asymmetric_relation_has_no_reverse_and_no_loop():
    example = Example(["a over b"], asymmetric=["over"])
    assert example.find_violations("a over b", "b over a", "a over a") == ["NONE", "ASYMMETRIC", "IRREFLEXIVE"]


def test_only_another_known_triple_entails_one():
    facts = ["a knows b", "c knows c", "a parent d", "e child a", "a parent e"]
    example = Example(facts, symmetric=["knows"], inverses=[["parent", "child"]])
    triples = example.encode_facts("b knows a", "d child a", "a parent e", "a knows b", "c knows c", "a child d")
    assert example.checker.find_entailed(triples).tolist() == [True, True, True, False, False, False]
    assert sorted(example.checker.list_entailed().to_array().tolist()) == sorted(triples[:2].to_array().tolist())
    assert (
        example.checker.find_violations(triples[:0]).shape == example.checker.find_entailed(triples[:0]).shape == (0,)
    )


def test_entities_with_disjoint_types_are_reported():
    example = Example(["a r b"], ["a Person", "a Robot", "b Person"], disjoint_types=[["Person", "Robot"]])
    assert example.checker.describe_type_conflicts() == ["Disjoint types (Person, Robot) are stated for a."]

"""Writes facts.csv and types.csv: the staff of an invented organisation. Run it to make them again."""

import csv
import random
from pathlib import Path

# city, country, language
PLACES = [
    ("Lyon", "France", "French"),
    ("Lille", "France", "French"),
    ("Porto", "Portugal", "Portuguese"),
    ("Recife", "Brazil", "Portuguese"),
    ("Leeds", "United Kingdom", "English"),
    ("Bristol", "United Kingdom", "English"),
    ("Graz", "Austria", "German"),
    ("Bremen", "Germany", "German"),
    ("Osaka", "Japan", "Japanese"),
    ("Valencia", "Spain", "Spanish"),
]
OFFICES = (
    "Silk House,Belfry Court,Cellar Yard,Reef Tower,Wool Hall,"
    "Harbour Loft,Clock Mill,Weser Dock,Castle View,Orange Works"
)
TEAMS = (
    "Payments,Billing,Search,Maps,Mobile,Design,Security,Identity,Storage,Network,"
    "Analytics,Forecasting,Support,Training,Sales,Partners,Legal,Audit,Robotics,Sensors"
)
TOOLS = "Java,SQL,Rust,Python,Swift,Go,Spreadsheets,C"
GIVEN = (
    "Ada Ben Cleo Dev Eva Finn Gita Hugo Ines Jon Kira Leo Mina Noah Olga Pia Quinn Rui Sara Theo "
    "Uma Vera Wim Xena Yuki Zoe Amir Bea Carl Dina Emil Faye"
)
FAMILY = "Moreau Okafor Silva Tanaka Weber Novak Ortiz Patel Lind Haddad Rossi Byrne Chen Dubois Kaya"
TEAM_SIZE = 8
LEFT_OUT = 0.1  # of the facts that others imply
NOISE = 0.04  # of people live elsewhere, or use another tool


def main() -> None:
    rng = random.Random(0)
    facts: list[tuple[str, str, str]] = []
    types: dict[str, str] = {}

    def state(head: str, relation: str, tail: str, tail_type: str, implied: bool = False) -> None:
        types[tail] = tail_type
        if not implied or rng.random() >= LEFT_OUT:
            facts.append((head, relation, tail))

    def mostly[T](usual: T, others: list[T]) -> T:
        return rng.choice(others) if rng.random() < NOISE else usual

    offices, tools = OFFICES.split(","), TOOLS.split(",")
    for office, (city, country, language) in zip(offices, PLACES, strict=True):
        state(office, "based in", city, "city")
        state(city, "city of", country, "country")
        state(country, "has language", language, "language")

    names = [f"{given} {family}" for given in GIVEN.split() for family in FAMILY.split()]
    people = [names[0], *rng.sample(names[1:], len(names) - 1)]
    for index, name in enumerate(TEAMS.split(",")):
        team, office, place, tool = f"{name} team", offices[index // 2], PLACES[index // 2], tools[index % len(tools)]
        members = people[index * TEAM_SIZE : (index + 1) * TEAM_SIZE]
        state(team, "sits in", office, "office")
        state(team, "builds with", tool, "tool")
        state(members[-1], "leads", team, "team")
        for person in members:
            types[person] = "person"
            city, _, language = mostly(place, PLACES)
            state(person, "member of", team, "team")
            state(person, "works in", office, "office", implied=True)
            state(person, "lives in", city, "city", implied=True)
            state(person, "speaks", language, "language", implied=True)
            state(person, "uses", mostly(tool, tools), "tool", implied=True)
            if person != members[-1]:
                state(person, "reports to", members[-1], "person", implied=True)
            if rng.random() < 0.1:
                state(person, "speaks", rng.choice(PLACES)[2], "language")

    # The docs ask where Ada lives, so the graph holds the reasons and lacks the answer.
    ada = people[0]
    facts = [fact for fact in facts if fact[:2] != (ada, "lives in")] + [(ada, "works in", offices[0])]
    _write("facts.csv", [("head", "relation", "tail"), *dict.fromkeys(facts)])
    _write("types.csv", [("entity", "type"), *types.items()])


def _write(name: str, rows: list[tuple[str, ...]]) -> None:
    with Path(__file__).with_name(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()

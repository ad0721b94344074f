import pandas as pd

from reasoner.explorer.name_index import NameIndex


def test_names_match_by_substring_with_the_closest_first():
    triple_counts = pd.Series({"Canada": 90, "Adam": 50, "city_ada": 2, "Q1": 7, "Ada": 1, "Zoë Ågren": 1, "Bo": 99})
    index = NameIndex(triple_counts, {"Q1": "Ada Lovelace"})

    def find_names(text, max_matches=0):
        return [row["name"] for row in index.find_matches(text, max_matches)]

    assert find_names("ada") == ["Ada", "Q1", "city_ada", "Adam", "Canada"]
    assert find_names("agren zoe") == ["Zoë Ågren"]
    assert find_names("q1") == find_names("lovel") == ["Q1"]
    assert find_names(".*") == find_names("nobody at all") == []
    assert find_names("", max_matches=2) == ["Bo", "Canada"]

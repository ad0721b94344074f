import pytest

from reasoner.errors import ReasonerError
from reasoner.inference.vocabulary import Vocabulary


@pytest.mark.parametrize("name", ["Ada Lovlace", "ada_lovelace", "lovelace"])
def test_an_unknown_name_gets_its_closest_match_among_thousands(name):
    vocabulary = Vocabulary("entity", [*(f"Person {index}" for index in range(3000)), "Ada Lovelace"])
    with pytest.raises(ReasonerError, match=rf'No entity "{name}"\. Did you mean "Ada Lovelace"\?'):
        vocabulary.get_id(name)

"""The adapters that come with the project."""

import json
import re

import pytest
from harness import ROOT

import fairseq_ctx

ADAPTERS = sorted(path.name for path in (ROOT / "examples/adapters").iterdir())
SETS = {"de": ("contrapro", "passages"), "fr": ("pronouns", "anaphora", "lexical-choice")}


def load(name):
    try:
        return fairseq_ctx.load(ROOT / "examples/adapters" / name)
    except fairseq_ctx.InputError as error:
        if "is not in the cache" in str(error):
            pytest.skip(f"needs a download: {error}")
        raise


@pytest.fixture(scope="module")
def small():
    return load("t5-small-ende")


@pytest.mark.parametrize("name", ADAPTERS)
def test_the_card_and_the_readme_have_the_measured_figures(name):
    result = json.loads((ROOT / f"examples/open/results/{name}.json").read_bytes())
    accuracies = [f"{100 * result[test]['accuracy']:.1f}" for test in SETS[name[-2:]]]
    bleu = result["translations"]["bleu"]["score"]
    card = (ROOT / "examples/adapters" / name / "README.md").read_text()
    assert f"| {' | '.join(accuracies)} | {bleu:.2f} |" in card
    assert f"{accuracies[0]}%" in (ROOT / "README.md").read_text()


def test_the_pronouns_of_the_demo_follow_their_nouns(small):
    letter = (ROOT / "examples/demo/letter.txt").read_text().splitlines()
    translations = small.translate(letter)
    assert [translations[line].split()[0] for line in (1, 3, 5)] == ["Sie", "Sie", "Er"]
    assert small.translate(["I also asked for a bottle.", letter[5]])[1].startswith("Sie ")


@pytest.mark.slow
def test_the_larger_adapter_tells_nouns_from_the_weather():
    story = ["I bought a lamp.", "It was very cheap.", "It was raining when we came home."]
    _, of_the_lamp, of_the_weather = load("t5-base-ende").translate(story)
    assert of_the_lamp.startswith("Sie ")
    assert re.search(r"\b(es regnete|regnete es)\b", of_the_weather.lower())


@pytest.mark.slow
def test_the_french_adapter_follows_the_gender_of_a_plural():
    translator = load("t5-base-enfr")
    for noun, pronoun in (("keys", "Elles"), ("knives", "Ils")):
        _, answer = translator.translate([f"Where are the {noun}?", "They are in the kitchen."])
        assert answer.split()[0] == pronoun


def test_it_follows_a_form_of_address_and_a_glossary(small):
    source, glossary = ["Do you have the invoice?"], {"invoice": "Faktura"}
    assert small.translate(source, formality="formal", glossary=glossary) == [
        "Haben Sie die Faktura?"
    ]
    assert small.translate(source, formality="informal", glossary=glossary) == [
        "Hast du die Faktura?"
    ]

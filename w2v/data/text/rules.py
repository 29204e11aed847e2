"""Completes a user's cleaning rules, so that they stand without any other file."""

from w2v.data.cleaning import Cleaning
from w2v.io.sources import single_file

ENGLISH_STOP_WORDS = """
    a an the this that these those each every some any no all both other such
    i me my we us our you your he him his she her it its they them their who whom whose which what
    am is are was were be been being have has had do does did
    will would shall should can could may might must
    of in on at to for from by with about as into onto over under between through during
    and or but nor if because while than so then not also too very there here when where how
"""


def with_stop_words(rules: Cleaning) -> Cleaning:
    if not isinstance(rules.stop_words, str):
        return rules
    if rules.stop_words == "english":
        return rules.changed(stop_words=ENGLISH_STOP_WORDS.split())
    file = single_file(rules.stop_words, "`stop_words` is a list, a file or `english`.")
    return rules.changed(stop_words="".join(file.blocks()).replace(",", " ").split())

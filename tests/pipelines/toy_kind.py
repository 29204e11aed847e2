"""A kind of corpus in one file: each line is a melody, with a letter for each note."""

import numpy as np

from w2v.data.ids import BREAK
from w2v.data.kind import Kind, SequenceSettings
from w2v.data.splitting import split_tokens
from w2v.data.token_writer import TokenWriter
from w2v.data.vocabulary import Lexicon


class MelodySettings(SequenceSettings):
    melodies: bool


class Melodies(Kind):
    Settings, setting, opaque, holdout = MelodySettings, "melodies", True, 0.2
    token, tokens = "note", "notes"

    def read(self, source, settings, folder):
        with TokenWriter(folder / "read") as writer:
            for file in source.files:
                for line in "".join(file.blocks()).splitlines():
                    writer.write(np.append(writer.register(line), BREAK))
        holdout = self.share_held_out(settings)
        prepared = split_tokens([writer.tokens], holdout, folder)
        return prepared.describe(Lexicon(kind="melodies", holdout=holdout))

"""From a source to a corpus of ids. Each kind of corpus has a folder."""

"""Fits a project to one invocation: the variants asked for, and the processes at hand."""

from dataclasses import replace

from pipelines.project.search_settings import SEARCHED, Search
from pipelines.project.spec import CorpusSpec
from w2v.errors import UserError
from w2v.settings import unknown_name


def with_variants(corpora: list[CorpusSpec], names: list[str]) -> list[CorpusSpec]:
    """Only these variants or sweeps; all, if none is named."""
    variants = [variant for corpus in corpora for variant in corpus.variants.values()]
    known = dict.fromkeys(name for v in variants for name in (v.sweep, v.name) if name)
    for name in names:
        if name not in known:
            raise UserError(unknown_name("variant", name, known))
    narrowed = [
        replace(c, variants={n: v for n, v in c.variants.items() if {n, v.sweep} & set(names)})
        for c in corpora
    ]
    for corpus in narrowed if names and SEARCHED not in names else ():
        if corpus.variants and (searched := corpus.searched_corpus_settings):
            raise UserError(f"The search chooses `{searched[0]}`. Add `--variant {SEARCHED}`.")
    return [corpus for corpus in narrowed if corpus.variants] if names else corpora


def for_cluster(corpora: list[CorpusSpec], processes: int) -> list[CorpusSpec]:
    """Under torchrun, a variant that does not set `workers` takes all the processes."""

    def spread(corpus: CorpusSpec) -> CorpusSpec:
        changes = {
            name: {"workers": processes}
            for name, variant in corpus.variants.items()
            if vars(variant.settings).get("workers") == 1
        }
        return replace(corpus.overridden(changes), experiment=corpus.experiment)

    return [spread(corpus) for corpus in corpora] if processes > 1 else corpora


def for_search(corpora: list[CorpusSpec], minutes: float | None) -> list[CorpusSpec]:
    """Only the searches, which share these `minutes` if there are any."""

    def timed(corpus: CorpusSpec) -> CorpusSpec:
        if minutes is None or corpus.options.search is None:
            return corpus
        values = corpus.options.search.model_dump() | {"minutes": minutes / len(corpora)}
        return replace(corpus, options=corpus.options.changed(search=Search.parse(values)))

    return list(map(timed, with_variants(corpora, [SEARCHED])))

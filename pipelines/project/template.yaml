# `w2v run` trains what this file describes, and `w2v ui` shows it.
# Settings that are left out are chosen from the size of the corpus.
corpora:
  NAME:
    source: SOURCE  # a file, folder, glob or URL, relative to this file
    # column: text                   # for a table with several text columns
    # sessions: {session: order_id, item: sku, time: ordered_at}  # for a table of events
    # edges: true                    # for an edge list; for a knowledge graph, triples: true
    # min_count: 5                   # rarer words get no vector
    # phrases: true                  # join collocations, as in new_york
    # benchmarks: [men, my-pairs.csv]
    # metric: my_checks:score        # your own function ranks variants and guards the champion
    # search: {minutes: 10}          # adds the best variant that it finds in that time
    # schedule: "0 3 * * *"          # retrain while `w2v ui` runs, if anything changed
    # timezone: Europe/Paris

# Each variant is one MLflow run. The best sound one becomes the corpus's champion.
# On sessions, one that names no architecture or objective gets those that are tuned for them.
variants:
  sgns: {architecture: skipgram}
  cbow: {architecture: cbow}
  # best: {preset: quality}               # better vectors, in four times as long
  # subwords: {subwords: true}            # vectors for unseen and misspelt words
  # noise: {noise_exponent: [0, 0.5, 1]}  # a list is a sweep

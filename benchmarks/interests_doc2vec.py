"""Doc2Vec, the paper's document vectors. Runs in gensim's own environment.

python interests_doc2vec.py WORDS.json VECTORS.npy
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument

texts = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
start = time.perf_counter()
documents = [TaggedDocument(words, [number]) for number, words in enumerate(texts)]
model = Doc2Vec(documents, dm=0, vector_size=200, min_count=2, epochs=20, workers=2, seed=0)
seconds = time.perf_counter() - start
np.save(sys.argv[2], model.dv.vectors)
print(json.dumps({"seconds": seconds}))

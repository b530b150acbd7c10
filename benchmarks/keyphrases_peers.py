"""Run one peer in its own environment: PEER POSTS.parquet TOP. Prints phrases and seconds."""

import json
import multiprocessing
import sys

import pyarrow.parquet as pq
from common import THREADS, median_seconds

PEER, POSTS, TOP = sys.argv[1], sys.argv[2], int(sys.argv[3])

if PEER == "yake":
    import yake

    extractor = yake.KeywordExtractor(n=3, top=TOP)

    def extract(text):
        return [phrase for phrase, _ in extractor.extract_keywords(text)]

elif PEER == "jieba":
    import jieba.analyse

    def extract(text):
        return jieba.analyse.extract_tags(text, TOP)


def keybert(texts):
    import jieba
    from keybert import KeyBERT

    texts = [text if text.isascii() else " ".join(jieba.cut(text)) for text in texts]
    model = KeyBERT("sentence-transformers/all-MiniLM-L6-v2")
    found = model.extract_keywords(texts, keyphrase_ngram_range=(1, 2), top_n=TOP)
    return [[phrase for phrase, _ in phrases] for phrases in found]


if __name__ == "__main__":
    texts = [f"{post['title']}. {post['body']}" for post in pq.read_table(POSTS).to_pylist()]
    if PEER == "keybert":
        print(json.dumps({"phrases": keybert(texts)}))
    else:
        # Both peers hold the interpreter's lock, so processes are their fastest route.
        with multiprocessing.Pool(THREADS) as pool:
            seconds, phrases = median_seconds(lambda: pool.map(extract, texts), repeats=3)
        print(json.dumps({"phrases": phrases, "seconds": seconds}))

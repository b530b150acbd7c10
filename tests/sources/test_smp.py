from datetime import UTC, datetime

import polars as pl
import pytest

from tagfolk import OutputError, sources
from tagfolk.storage.submissions import write_smp_submission

FILES = {
    "1_BlogContent.txt": 'D0000001|线程池|"正文", 有引号\nD0000002|Java|',
    "2_Post.txt": "U0000001|D0000001|2015-02-05 18:05:49.0\n",
    "3_Browse.txt": "U0000002|D0000001|20150205 18:05:49\n",
    "4_Comment.txt": "U0000002|D0000001|2015-02-05 18:05:49\n",
    "5_Vote-up.txt": "U0000002|D0000001|2015-02-05 18:05:49\n",
    "6_Vote-down.txt": "U0000002|D0000002|2015-02-05 18:05:49\n",
    "7_Favorite.txt": "U0000002|D0000001|2015-02-05 18:05:49\n",
    "8_Follow.txt": "U0000002|U0000001\n",
    "9_Letter.txt": "U0000001|U0000002|2015-02-05 18:05:49.0\n",
    "SMPCUP2017_TrainingData_Task1.txt": "D0000001|线程池|thread pool\r\n",
    "SMPCUP2017_TrainingData_Task2.txt": "U0000001|web开发|移动开发|软件工程\r\n",
    "SMPCUP2017_TrainingData_Task3.txt": "U0000001|0.0125\r\n",
    "SMPCUP2017_TestSet_Task1.txt": "D0000002\r\n",
    "SMPCUP2017_TestSet_Task3.txt": "U0000009\r\nU0000002",
}
WHEN = datetime(2015, 2, 5, 18, 5, 49, tzinfo=UTC)


@pytest.fixture
def folder(write, tmp_path):
    for name, text in FILES.items():
        write(name, text.replace("|", "\x01"))
    return tmp_path


def test_the_whole_folder(folder):
    community = sources.read(folder)
    assert community.posts.drop("parent", "tags").rows() == [
        ("D0000001", "U0000001", WHEN, "线程池", '"正文", 有引号', ["线程池", "thread pool"]),
        ("D0000002", None, None, "Java", "", []),
    ]
    assert community.events["kind", "other", "time"].rows() == [
        ("post", None, WHEN),
        ("browse", "U0000001", WHEN),
        ("comment", "U0000001", WHEN),
        ("vote_up", "U0000001", WHEN),
        ("vote_down", None, WHEN),
        ("favorite", "U0000001", WHEN),
        ("follow", "U0000001", None),
        ("message", "U0000002", WHEN),
    ]
    labelled = community.labels.drop_nulls("growth")
    assert labelled.rows() == [("U0000001", ["web开发", "移动开发", "软件工程"], 0.0125)]
    assert "U0000009" in community.members


def test_a_short_line(folder, write, refusal):
    write("9_Letter.txt", "U0000001,U0000002\n")
    assert "9_Letter.txt, line 1: needs user, other, time" in refusal(folder)


def test_the_real_labels(shared_data):
    labels = sources.read(shared_data / "smp2017").labels
    assert labels["growth"].count() == 1015
    assert (labels["labels"].list.len() == 3).sum() == 1055
    space = sources.read_text(shared_data / "smp2017/SMPCUP2017_LabelSpace_Task2.txt").split("\n")
    assert set(labels["labels"].explode().drop_nulls()) <= set(space)


def test_a_submission(folder):
    keyphrases = pl.DataFrame({"id": ["D0000001", "D0000002"], "keyphrases": [["a"], ["b,c", "d"]]})
    interests = pl.DataFrame({"user": ["U0000001"], "interests": [["甲", "乙", "丙", "丁"]]})
    growth = pl.DataFrame({"user": ["U0000002", "U0000009"], "growth": [0.0125, 1e-9]})
    path, ids = folder / "answers.txt", sources.smp_ids(folder)
    write_smp_submission(path, keyphrases, interests, growth, ids)
    assert path.read_text("utf-8") == (
        "<task1>\ncontentid,keyword1,keyword2,keyword3\nD0000002,b c,d,\n</task1>\n"
        "<task2>\nuserid,interest1,interest2,interest3\nU0000001,甲,乙,丙\n</task2>\n"
        "<task3>\nuserid,growthvalue\nU0000009,0.000000\nU0000002,0.012500\n</task3>\n"
    )
    with pytest.raises(OutputError, match="U0000009"):
        write_smp_submission(path, growth=growth.head(1), ids=ids)

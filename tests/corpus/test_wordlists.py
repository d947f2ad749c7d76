import fsspec
import pytest

from bigcooc.cluster import Cluster
from bigcooc.corpus.text.wordlists import read_entries, read_words
from bigcooc.errors import BigcoocError


@pytest.mark.parametrize(
    "content",
    [
        "蓝鲸咖啡机\n量子纠缠\n",
        "\ufeff蓝鲸咖啡机\r\n\r\n  量子纠缠\u3000\r\n",
        "蓝鲸咖啡机\r量子纠缠".encode("gbk"),
        "蓝鲸咖啡机\t10\r\n量子纠缠\t3\r\n".encode("utf-16"),
        "# 我的词典\n蓝鲸咖啡机 10 nz\n量子纠缠 n 1024\n",
        '"蓝鲸咖啡机","10","nz"\n"量子纠缠",,\n,,\n',
        "蓝鲸咖啡机;1.5\n量子纠缠;2\n",
        "蓝鲸咖啡机，量子纠缠",
        "蓝鲸咖啡机 量子纠缠",
    ],
)
def test_lists_as_people_save_them(save, content):
    assert read_words(save(content)) == {"蓝鲸咖啡机", "量子纠缠"}


def test_entries_that_look_like_syntax(save):
    path = save(',\n"\n#\n3\n","\nthe\nEdu Trust认证 2000\n凯特琳 nz\n')
    words = [",", '"', "#", "3", ",", "the", "Edu Trust认证"]
    assert [e[:2] for e in read_entries(path)] == [*((w, "") for w in words), ("凯特琳", "nz")]


def test_a_list_that_cannot_be_read_is_named(save, tmp_path):
    with pytest.raises(BigcoocError, match=r"words\.xlsx is not text"):
        read_words(save(b"PK\3\4" + bytes(range(256)), "words.xlsx"))
    with pytest.raises(BigcoocError, match="is empty"):
        read_words(save("\n"))
    with pytest.raises(BigcoocError, match=r"none\.txt does not exist"):
        read_words(tmp_path / "none.txt")


@pytest.mark.parametrize("workers", [1, 4])
def test_dictionary_words_come_out_whole_on_workers_that_never_see_the_file(ingest, save, workers):
    with fsspec.open("memory://dictionary.txt", "wb") as file:
        file.write("藍鯨咖啡機 vn\n蓝鲸\nＣ＃语言\nAI\nEdu Trust\n".encode())
    path = save("买蓝鲸咖啡机\n蔚蓝鲸鱼学C#语言\nMAIL和AI和Edu Trust\n" * 20)
    with Cluster(workers=workers) as processes:
        corpus = ingest([path], 100, processes, dictionary="memory://dictionary.txt")
    expected = ["买 蓝鲸咖啡机", "蔚蓝 鲸鱼 学 C#语言", "MAIL 和 AI 和 Edu_Trust"]
    assert [" ".join(document) for document in corpus.documents()] == expected * 20
    assert corpus.vocabulary["tag"][corpus.words.index("蓝鲸咖啡机")].as_py() == "vn"


def test_of_overlapping_terms_the_leftmost_and_then_the_longest_wins(read, save):
    words = save("维生素B\n维生素B12\n素B12片\nB12\n卡拉OK\n", "words.txt")
    assert read("维生素B12片和B12和卡拉OK\n", dictionary=words) == read(
        "维生素B12 片 和 B12 和 卡拉OK\n", style="segmented"
    )


def test_a_dictionary_changes_nothing_else(read, save):
    text = "他说：\n今天的天气很好，我们去公园散步。\n"
    assert read(text, dictionary=save("的\n蓝鲸咖啡机", "words.txt")) == read(text)


def test_a_dictionary_for_segmented_text_gets_a_warning(read, save, capsys):
    read("蓝鲸 咖啡机", dictionary=save("蓝鲸咖啡机", "words.txt"))
    assert "dictionary was not used" in capsys.readouterr().err


def test_stop_words_are_left_out_and_counted(ingest, save):
    corpus = ingest([save("这个是我的书\n的")], stopwords=save("的\n這個\n", "stop.txt"))
    assert list(corpus.documents()) == [["是", "我", "书"]]
    assert corpus.facts["skipped"] == {"stop words": 3}


def test_a_dictionary_word_does_not_break_a_longer_word_or_a_later_corpus(read, save):
    text = "中华人民共和国的华人买蓝鲸咖啡机"
    before = read(text)
    assert "蓝鲸咖啡机" not in before[0]
    dictionary = save("华人 100 n\n蓝鲸咖啡机 1\n蓝鲸 90000\n咖啡机 90000", "words.txt")
    assert read(text, dictionary=dictionary) == ["中华人民共和国 的 华人 买 蓝鲸咖啡机"]
    assert read(text) == read(text, dictionary=save("量子纠缠", "words.txt")) == before


@pytest.mark.parametrize(
    ("line", "word", "tag"),
    [
        ("big data", "big_data", "eng"),
        ("log in", "log_in", "eng"),
        ("big data n", "big_data", "n"),
        ("奥迪 A4L", "奥迪_A4L", "nz"),
        ("奥迪 A4L 10 n", "奥迪_A4L", "n"),
        ("iPhone 15\t9", "iPhone_15", "eng"),
        ("iPhone 15 9", "iPhone_15", "eng"),
        ("iPhone 15", "iPhone_15", "eng"),
        ("big data 15\n春天 3", "big_data", "eng"),
        ("蓝鲸咖啡机/vn", "蓝鲸咖啡机", "vn"),
        ("蓝鲸咖啡机 3 brand", "蓝鲸咖啡机", "brand"),
        ("马克·吐温 nr", "马克·吐温", "nr"),
        ('["big data", "春天"]', "big_data", "eng"),
    ],
)
def test_each_line_is_the_entry_that_was_meant(ingest, save, line, word, tag):
    text = "他们学了big data，先log in再去买奥迪 A4L和iPhone 15，马克·吐温喜欢蓝鲸咖啡机。"
    corpus = ingest([save(text)], format="raw", dictionary=save(line, "words.txt"))
    assert {"word": word, "count": 1, "tag": tag} in corpus.vocabulary.to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        '["的", "\\u4e86", "the", "an"]',
        '{"stopwords": [\n "的",\n "了",\n "the",\n "an"\n]}',
        '// 停用词\n```json\n["的", "了", "the", "an"]\n```',
        "的, 了, the, an",
        "的 了 the an",
        "的\t9\n了/ul\nthe,an",
    ],
)
def test_every_stop_word_is_dropped(read, save, content):
    assert read("我 的 书 丢 了 the an", stopwords=save(content, "stop.txt")) == ["我 书 丢"]


def test_json_that_is_no_list_of_words_is_refused(save):
    with pytest.raises(BigcoocError, match="looks like JSON"):
        read_words(save('["的", "了"'))


def test_entries_that_never_occur_are_counted(read, save, capsys):
    dictionary, stop = save("蓝鲸咖啡机\n量子纠缠", "words.txt"), save("這個\n的\n呢", "stop.txt")
    read("这个蓝鲸咖啡机是我的", dictionary=dictionary, stopwords=stop)
    said = capsys.readouterr().err
    assert "1 of the 2 entries of the dictionary never occurred, such as 量子纠缠" in said
    assert "1 of the 3 entries of the stop list never occurred, such as 呢" in said

"""Comments that are there only to be counted, in any human language.

Most signs are of form: a run along the keyboard, a syllable said again, a lone scrap of a word.
The lists add the usual placeholders. Words that are not known are taken to mean something.
"""

from __future__ import annotations

import re
import unicodedata

_ROWS = """qwertyuiop asdfghjkl zxcvbnm azertyuiop qsdfghjklm wxcvbn qwertzuiop yxcvbnm
    abcdefghijklmnopqrstuvwxyz йцукенгшщзхъ фывапролджэ фівапролджє ячсмитьбю абвгдеёжз
    ςερτυθιοπ ασδφγηξκλ ζχψωβνμ ضصثقفغعهخحج شسيبلاتنمك شسیبلاتنمک שדגכעיחלךף ฟหกดเ้่าสว
    あいうえおかきくけこ 一二三四五六七八九十 가나다라마바사"""
_RUNS = f"{_ROWS} {_ROWS[::-1]}"
_THREES = {_RUNS[start : start + 3] for start in range(len(_RUNS))}
_REPEATED = re.compile(r"(.{1,4}?)\1+.?|.?(.)\2{2,}.?")
_NO_SYLLABLE = re.compile(r"[b-df-hj-np-tv-xz]{4,}|[бвгджзйклмнпстфхцчшщ]{4,}|[\u3131-\u318e]+")
# Pairs that come of drumming on the home row, and that few words have more than one of.
_DRUMMED = re.compile(
    r"(?=sd|df|fd|f[ghjk]|[ghjk]f|(?<!i)j[dghkls]|[dghkls]j|dk|kd|q[^uaieo]|wf|fw|xc|zx)"
)
_FOR_COMMENT = re.compile(
    r"[ck]omm?ent.*|комм?ент.*|docstring|header|yorum|opmerking|megjegyzés|σχόλιο|تعليق|הערה|टिप्पणी"
    r"|注释|註釋|註解|注解|コメント|주석|ความคิดเห็น|คอมเมนต์"
)
_PLACEHOLDERS = frozenset(
    """bar baz bla blah bleh bruh dummy etc filler foo foobar hello hey hi idk lmao lol meh nothing
    ok okay placeholder qux something sth stuff tbd text thing things todo fixme whatever words
    world yada yes yo yolo hola mundo texto algo cosas nada prueba olá teste bonjour salut texte
    truc machin hallo welt egal ciao prova testo merhaba deneme cześć halo привет привіт мир текст
    тест бла مرحبا اختبار שלום नमस्ते""".split()
)
# These say nothing by themselves, but may be part of what does.
_EMPTY_WORDS = frozenset(
    """a an and another are class code do does file function goes good here i is it just line me
    method more my nice no of one program random some test testing the this to two add insert
    put solution write your you""".split()
)
_WIDE_PLACEHOLDERS = re.compile(
    r"注释|註釋|註解|注解|测试|測試|你好|世界|这是|這是|这里|一个|一個|一条|随便|代码|函数|占位|[哈啊呵嗯]"
    r"|コメント|テスト|これは|ここに|です|こんにちは|ほげ|ふが|ダミー|주석|테스트|안녕(?:하세요)?|이것은|입니다"
)
_CONTENT = 4  # letters of a word that can stand alone


def is_filler(text: str) -> bool:
    folded = text.casefold()
    if "lorem ipsum" in folded:
        return True
    letters = "".join(c if unicodedata.category(c)[0] in "LM" else " " for c in folded)
    wide = "".join(c for c in _WIDE_PLACEHOLDERS.sub("", letters) if _is_wide(c))
    if len(set(wide)) > 1 and not _is_noise(wide):
        return False
    words = set("".join(" " if _is_wide(c) else c for c in letters).split())
    real = {word for word in words - _PLACEHOLDERS if not _is_noise(word)}
    about_itself = set(filter(_FOR_COMMENT.fullmatch, real))
    content = real - _EMPTY_WORDS - about_itself
    longest = max(map(len, content), default=0)
    if about_itself or len(real) * 2 < len(words):  # as in "esto es un comentario"
        return longest <= _CONTENT and len(content) <= _CONTENT
    # A short word needs company, such as another word or a formula.
    is_formula = bool(re.search(r"\w\s*[-+*/%<>=]\s*\w", folded))
    in_company = len(real) > 1 or is_formula or any(map(str.isdigit, folded))
    needs = _CONTENT - in_company - (not letters.isascii())
    return longest < needs and not (len(content) > 2 and (longest > 1 or is_formula))


def _is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) == "W"


def _is_noise(word: str) -> bool:
    if len(word) < 3:
        return len(set(word)) < len(word)
    along = {
        at + n
        for at in range(len(word))
        if word[at : at + 3] in _THREES and word[at + 2 :]
        for n in range(3)
    }
    return (
        len(along) > 0.8 * len(word)
        or bool(_REPEATED.fullmatch(word) and len(set(word)) * 2 <= len(word) + (len(word) > 5))
        or bool(_NO_SYLLABLE.fullmatch(word))
        or len(_DRUMMED.findall(word)) > max(1, len(word) // 6)
    )

"""The small closed classes of words that shape candidates."""

ARTICLES = frozenset("a an the this these their its our my your his her 的".split())  # noqa: SIM905

# A verb is likely to follow these.
VERB_SIGNS = frozenset(
    """
    to we i you it they he she who which that can could will would should may might must not
    don't also 可以 能够 需要 我们 并 来 不 能 要 会 地
    """.split()  # noqa: SIM905
)

# Stop words that may stand inside a phrase: `quality of service`, `最短路径`.
CONNECTORS = frozenset("of 不 中 时 地 能 可 对 等 后 过 再 最 用".split())  # noqa: SIM905

# Stop words that are names when written in capitals.
ACRONYMS = frozenset({"it", "us", "who"})

# The courtesies and light verbs of forum posts, which never say what a post is about.
FILLER = frozenset(
    """
    hi hello hey dear thanks thank thx regards cheers sorry appreciate appreciated greatly kindly
    yes yeah ok okay lol btw imo imho fyi afaik guys folks everybody nobody somebody somewhere
    anywhere elsewhere vs im ive dont doesnt didnt cant isnt he's she's it'll they'll
    they've they'd we'd who's ago actually basically probably definitely certainly usually
    typically generally currently recently unfortunately hopefully obviously apparently exactly
    especially simply lot lots thing things stuff want wants wanted wondering know knows
    knew think thought guess seem seems seemed tried try tries trying get gets getting got gonna
    say says said tell told came went going goes able unable sure like use uses used using
    make makes made ahead agreed bump glad apologies advice tia welcome fine nice pretty
    helpful interesting awesome yesterday today tomorrow wonder hope hoping happens happened
    need needs needed possible
    您好 你好 大家好 谢谢 感谢 请问 本文 笔者 如下 下面 上面 上述 进行 使用 觉得 知道 发现 看到 看看
    想要 希望 今天 昨天 明天 现在 目前 最近 当然 首先 最后 不同 东西 是不是 有没有 怎么办
    """.split()  # noqa: SIM905
)

# A name is likely to follow these.
GREETINGS = frozenset("hi hello hey dear thanks thx regards cheers sincerely".split())  # noqa: SIM905

LOG_WORDS = frozenset(
    "debug info warn warning error fatal critical traceback exception errno".split()  # noqa: SIM905
)

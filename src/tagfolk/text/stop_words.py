"""Function words of English and Chinese, and the filler of code."""

ENGLISH = frozenset(
    """
    a about above across after again against all almost along already also although always am
    among an and another any anybody anyone anything anyway are aren't around as at be because
    been before behind being below beside besides between beyond both but by can can't cannot
    could couldn't did didn't do does doesn't doing don't done down during e.g each either else
    enough etc even ever every everyone everything few for from further had hadn't has hasn't have
    haven't having he her here here's hers herself him himself his how however i i'd i'll i'm i've
    i.e if in indeed instead into is isn't it it's its itself just least less let's many may maybe
    me might more moreover most much must my myself neither never no nor not nothing now of off
    often on once only onto or other others otherwise our ours ourselves out over own per perhaps
    please quite rather really same several shall she should shouldn't since so some somehow
    someone something sometimes still such than that that's the their theirs them themselves then
    there there's therefore these they they're this those though through throughout thus to too
    toward towards under unless until up upon us very via was wasn't we we'll we're we've were
    weren't what what's whatever when whenever where whereas whether which while who whom whose
    why will with within without won't would wouldn't yet you you'd you'll you're you've your
    yours yourself
    """.split()  # noqa: SIM905
)

CHINESE = frozenset(
    """
    的 地 得 了 着 过 吗 呢 吧 啊 呀 哦 嘛 么 之 所 是 在 有 和 与 及 或 而 但 并 且
    也 都 就 还 又 才 再 很 太 更 最 不 没 把 被 让 给 对 从 向 往 到 于 以 为 由 跟
    比 将 会 能 要 想 可 该 这 那 哪 其 此 每 各 某 我 你 您 他 她 它 个 些 等 则 即
    若 如 来 去 用 中 时 后 里 我们 你们 他们 她们 它们 咱们 自己 大家 这个 那个 这些 那些
    这样 那样 这里 那里 这种 那种 这么 那么 什么 怎么 怎样 怎么样 如何 为什么 哪些 哪个 哪里
    一个 一些 一种 一下 一样 一直 一般 一定 以及 或者 还是 而且 并且 但是 可是 不过 然而 然后
    因为 所以 因此 由于 如果 虽然 即使 只要 只有 只是 就是 不是 也是 都是 还有 没有 不会 不能
    不要 可以 可能 能够 应该 需要 必须 已经 正在 非常 比较 十分 很多 其中 其他 其它 其实 所有
    每个 任何 对于 关于 通过 根据 为了 除了 之后 之前 之间 以后 以上 以下 时候 同时 另外 此外
    比如 例如 是否 从而 的话
    """.split()  # noqa: SIM905
)

PROSE = ENGLISH | CHINESE

# `for`, `in` and `this` tell languages apart, so code keeps them.
CODE = frozenset("0 1 2 3 a an the to of foo bar".split())  # noqa: SIM905

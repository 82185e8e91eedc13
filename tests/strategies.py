from hypothesis import strategies as st

FRAGMENTS = [
    *(
        "The cat sat. ",
        "Dr. Li paid 3.50! ",
        "word ",
        "Unbelievably",
        " ",
        "   ",
        "\n",
        "\n\n",
        "\r\n",
    ),
    *(
        "河流很长。",
        "Привет, мир. ",
        "مرحبا بالعالم؟ ",
        "ภาษาไทย",
        "e\u0301",
        "👩‍👩‍👧",
        "\ud800",
        "\0",
    ),
    *("[SEP]", "</s>", "# Title\n", "```\nx = 1\n```\n", "| a | b |\n", "$%^&*", "ﬁ", "\u200b"),
]
awkward_text = st.lists(st.sampled_from(FRAGMENTS), max_size=80).map("".join)

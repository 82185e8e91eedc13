"""The prompts that an encoder was trained with."""

import re

from deeppick.errors import ModelError
from deeppick.models.files import ModelFiles
from deeppick.models.origins import origin

_E5 = ("query: ", "passage: ")
_NOMIC = ("search_query: ", "search_document: ")
_BGE = ("Represent this sentence for searching relevant passages: ", "")
_JINA_V3 = (
    "Represent the query for retrieving evidence documents: ",
    "Represent the document for retrieval: ",
)
# These models' files leave their prompts out.
_BY_NAME = {
    r"(modernbert-embed|nomic-embed-text)\b": _NOMIC,
    r"e5-(small|base|large)\b(?!-instruct)": _E5,
    r"bge-(small|base|large)-en\b": _BGE,
}
_KEYS = (
    ("query", "retrieval.query", "retrieval_query", "retrieval-query", "search_query", "s2p_query"),
    (
        *("document", "passage", "corpus", "retrieval.passage", "retrieval_passage"),
        *("retrieval.document", "retrieval_document", "retrieval-document", "search_document"),
    ),
)


def read_prompts(files: ModelFiles) -> tuple[str, str]:
    """For queries and for documents; the user's settings win."""
    config = files.config
    query, document = _declared(files) or _omitted(files) or ("", "")
    return (
        query if config.query_prompt is None else config.query_prompt,
        document if config.document_prompt is None else config.document_prompt,
    )


def _declared(files: ModelFiles) -> tuple[str, str] | None:
    declared = files.json("config_sentence_transformers.json")
    prompts = {key.lower(): text for key, text in (declared.get("prompts") or {}).items() if text}
    default = prompts.get(str(declared.get("default_prompt_name")).lower(), "")
    query, document = (next(filter(None, map(prompts.get, keys)), default) for keys in _KEYS)
    if query or document:
        return query, document
    if prompts and files.config.query_prompt is None and files.config.document_prompt is None:
        raise ModelError(
            f"{files.config.name} has the prompts {', '.join(prompts)}, and deeppick cannot tell "
            "which are for retrieval. Set query_prompt and document_prompt ('' for none)."
        )
    return None


def _omitted(files: ModelFiles) -> tuple[str, str] | None:
    network = files.json("config.json")
    if network.get("model_type") == "jina_embeddings_v3":
        return _JINA_V3
    names = [files.config.name]
    if files.is_folder:
        card = files.folder / "README.md"
        text = card.read_text("utf-8", "replace") if card.is_file() else ""
        names = [files.folder.name, *re.findall(r"models--[^/\\]+", str(files.folder))]
        names += [network.get("_name_or_path", ""), *re.findall(r"model-index:\s+- name:.*", text)]
    return _named(" ".join(names)) or _named(origin(files))


def _named(names: str) -> tuple[str, str] | None:
    for pattern, prompts in _BY_NAME.items():
        if re.search(rf"\b{pattern}", names.replace("_", "-"), re.IGNORECASE):
            return prompts
    return None

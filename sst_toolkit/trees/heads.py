"""Which child of a Penn Treebank constituent is its head.

These are Collins's (1999) head rules in the amended form that CoreNLP binarizes English with.
"""

from collections.abc import Sequence

# A rule is tried from the left (<) or the right (>). With one arrow, the earliest category in its list wins;
# with two, the nearest child of any listed category does.
_RULES = {
    "ADJP": "< $; >> NNS NN JJ JJP JJR JJS QP VBN VBG; < ADJP; >> DT RB RBR CD IN VBD; < ADVP NP",
    "ADVP": "< ADVP IN; >> RB RBR RBS JJ JJR JJS; >> RP DT NN CD NP VBN NNP CC FW NNS ADJP NML",
    "CONJP": "> CC RB IN",
    "FRAG": ">",
    "INTJ": "<",
    "JJP": "< NNS NN $ QP JJ VBN VBG ADJP JJP JJR NP JJS DT FW RBR RBS SBAR RB",
    "LST": "> LS :",
    "NAC": "< NN NNS NML NNP NNPS NP NAC EX $ CD QP PRP VBG JJ JJS JJR ADJP JJP FW",
    "NP": ">> NN NNP NNPS NNS NML NX POS JJR; < NP PRP; >> $ ADJP JJP PRN FW; > CD; >> JJ JJS RB QP DT WDT RBR ADVP",
    "PP": "> IN TO VBG VBN RP FW JJ SYM; < PP",
    "PRN": "< VP NP PP SQ S SINV SBAR ADJP JJP ADVP INTJ WHNP NAC VBP JJ NN NNP",
    "PRT": "> RP",
    "QP": "< $ IN NNS NN JJ CD PDT DT RB NCD QP JJR JJS",
    "ROOT": "< S SQ SINV SBAR FRAG",
    "RRC": "< RRC; > VP ADJP JJP NP PP ADVP",
    "S": "< TO VP S FRAG SBAR ADJP JJP UCP NP",
    "SBAR": "< WHNP WHPP WHADVP WHADJP IN DT S SQ SINV SBAR FRAG",
    "SBARQ": "< SQ S SINV SBARQ FRAG SBAR",
    "SINV": "< VBZ VBD VBP VB MD VBN VP S SINV ADJP JJP NP",
    "SQ": "< VBZ VBD VBP VB MD AUX AUXG VP SQ",
    "UCP": ">",
    "VP": "< TO VBD VBN MD VBZ VB VBG VBP VP AUX AUXG ADJP JJP NN NNS JJ NP NNP",
    "WHADJP": "< WRB WHADVP RB JJ ADJP JJP JJR",
    "WHADVP": "> WRB WHADVP",
    "WHNP": "< WDT WP WP$ WHADJP WHPP WHNP",
    "WHPP": "> IN TO FW",
    "X": "> S VP ADJP JJP NP SBAR PP X",
}
_RULES |= {"NML": _RULES["NP"], "NX": _RULES["NP"], "TOP": _RULES["ROOT"], "": _RULES["ROOT"]}
_STEPS = {category: [step.split() for step in rule.split(";")] for category, rule in _RULES.items()}
_PUNCTUATION = frozenset(["''", "``", "-LRB-", "-RRB-", ".", ":", ","])


def find_head(category: str, children: Sequence[str]) -> int:
    """The index of the head among children's categories. Without a rule, it is the first that is not punctuation."""
    head = _apply_rules(_STEPS.get(category, [["<"]]), children)
    # In "X and Y" the first conjunct is the head. As in CoreNLP, that is not so in "X, and Y".
    is_last_conjunct = head >= 2 and children[head - 1] in ("CC", "CONJP") and children[head - 2] not in _PUNCTUATION
    return head - 2 if is_last_conjunct else head


def _apply_rules(steps: list[list[str]], children: Sequence[str]) -> int:
    for arrows, *wanted in steps:
        order = range(len(children))[:: 1 if arrows[0] == "<" else -1]
        for group in [wanted] if len(arrows) == 2 else [[name] for name in wanted]:
            for index in order:
                if children[index] in group:
                    return index
    return next((index for index in order if children[index] not in _PUNCTUATION), order[0])

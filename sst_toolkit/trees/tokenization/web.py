"""Patterns for what stays one token in any language. They are written for `re.VERBOSE`."""

PICTOGRAPHS = r"\U0001F000-\U0001FAFF☀-➿⭐⭕"
_PICTOGRAPH = rf"[{PICTOGRAPHS}][\U0001F3FB-\U0001F3FF\ufe0f]?"
EMOJI = rf"[\U0001F1E6-\U0001F1FF]{{2}} | {_PICTOGRAPH} (?:\u200d{_PICTOGRAPH})* [\U000E0020-\U000E007F]*"
# One that touches a word must have its eyes first and nothing after it: "great:)", but not "see:(a)" or "type:D4".
EMOTICON = r"""(?:
    (?:(?<![\d<])|(?<=<3)) </?3+ (?![\w%]|[.,]\d)
    | (?<!\S) (?: >?[:;=]['’]?[-^]?(?:[\]\[/\\|*@$3Oo]|[DPpSs]+) | [(][-]?[:;] | [\^>T-]_+[\^<T-] | [oO]_[oO] | \^\^ )
      (?![^\s.,!?])
    | >?[:;]['’]?-?(?:\)+|\(+) (?![^\s.,!?]) | (?<!\S) =(?:\)+|\(+) (?![^\s.,!?])
    | (?<=[^\W\d]|[.!?]) [:;]-?[DPp/] (?!\S)
)"""
ADDRESS = r"""(?:
    \bhttps?://[^\s<>"“”\u3000-\u303f\uff00-\uffef]*[\w/]
    | (?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64}){1,4}
    | (?<![^\s"“(\[])[#@][^\W\d]\w*
)"""

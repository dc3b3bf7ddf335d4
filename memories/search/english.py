"""What the analyser knows of English beyond the stemmer."""

_STOP_WORDS = """
    a about after again all also am an and any are arent as at be because been before being both
    but by can cant could couldnt did didnt do does doesnt doing done dont during each for from
    had has hasnt have havent having he her here hers herself him himself his how i if in into is
    isnt it its itself just may me might more most much must my myself no nor not of on once only
    or other our ours ourselves own shall she should shouldnt so some such than that the their
    theirs them themselves then there these they this those through to too until us very was wasnt
    we were werent what when where which while who whom whose why will with wont would wouldnt you
    your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Forms that are also common words of their own (left, bit, lay) are not here.
_IRREGULAR = """
    become became; begin began begun; break broke broken; bring brought; build built; buy bought;
    catch caught; child children; choose chose chosen; come came; deal dealt; draw drew drawn;
    drink drank; drive drove driven; eat ate eaten; fall fell fallen; feel felt; fight fought;
    find found; fly flew flown; forget forgot forgotten; freeze froze frozen; get got gotten;
    give gave given; go went gone goes; grow grew grown; hang hung; hear heard; hide hid hidden;
    hold held; index indices; keep kept; know knew known; lead led; learn learnt; lose lost;
    make made; man men; mean meant; meet met; override overrode overridden;
    overwrite overwrote overwritten; pay paid; person people; rebuild rebuilt;
    rewrite rewrote rewritten; ride rode ridden; run ran; say said; see saw seen; seek sought;
    sell sold; send sent; shoot shot; show shown; sing sang sung; sit sat; sleep slept;
    speak spoke spoken; spend spent; stand stood; steal stole stolen; swim swam; take took taken;
    teach taught; tell told; think thought; throw threw thrown; understand understood; wake woke;
    wear wore worn; win won; woman women; write wrote written
"""
IRREGULAR_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(";")) for form in forms
}

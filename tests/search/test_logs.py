"""Output and code are found as people copy them: in colour, behind margins, among other lines."""

import pytest

from histories import call, day, filler, opened, output, said, talk
from session_recall.search.planning.logs import gist

LOG = """Exit code 1
compiling package ledger
src/ledger/invoice.go:88:14: cannot use total (variable of type float64) as int value in assignment
build finished with problems"""
CODE = """func settle(order Order) error {
    if order.Total < minimumCharge && !order.IsGift {
        return ErrTooSmall
    }
    return charge(order)
}"""


def behind(margin, text):
    return "\n".join(margin.format(n + 10) + line for n, line in enumerate(text.split("\n")))


def failed(name, printed, at=1):
    mended = [said("assistant", "The total is a float, so I will round it first."), call("go build ./...")]
    return talk(
        name, "Build it", call("go build ./..."), output(printed), *mended, output("done"), at=day(at)
    )


def talkative(count=3):
    """Sessions that have the words of the log and of what surrounds it."""
    text = "Run checks: the test build of the ledger invoice cannot use a total of that type. Make check is back."
    return [talk(f"rival-{n}", text, text, *filler(6), at=day(n + 5)) for n in range(count)]


COPIES = {
    "colours": LOG.replace("cannot", "\x1b[1;31mcannot\x1b[0m").replace("\n", "\r\n"),
    "ci": behind("test\tRun checks\t2026-04-11T09:14:{}.5180913Z ", LOG),
    "container": behind("api-1  | ", LOG),
    "prompt": f"dev@laptop:~/src/app$ make check\n{LOG}",
    "remark": f"{LOG}\n\nThis is back since the upgrade. How did we fix it?",
    "elsewhere": LOG.replace("src/", "/home/ci/work/src/").replace("88:14", "102:9"),
    "one line": "2026-04-11T09:14:10.5180913Z " + LOG.split("\n")[2],
    "long": "".join(f"downloading module number {n} v1.{n}.0\n" for n in range(200)) + LOG,
}


@pytest.mark.parametrize("pasted", COPIES.values(), ids=COPIES)
async def test_a_log_finds_its_error_and_what_mended_it(tmp_path, pasted):
    async with opened(tmp_path, failed("met", LOG), *talkative()) as ask:
        reply = await ask(pasted)
        timeline = await ask(pasted, mode="timeline")
    assert (reply["results"][0]["session_id"], reply["retrieval"]["strength"]) == ("met", "strong")
    assert "round it first" in reply["results"][0]["event"]["resolution"]
    assert [each["kind"] for each in timeline["events"]] == ["error"]


async def test_of_the_runs_with_one_complaint_the_very_one_comes_first(tmp_path):
    runs = [failed(f"run-{n}", f"{LOG} after {n} steps", at=n) for n in range(1, 7)]
    async with opened(tmp_path, *runs) as ask:
        assert (await ask.ids(f"{LOG} after 3 steps"))[0] == "run-3"


async def test_a_complaint_is_found_with_another_hash(tmp_path):
    log = "Exit code 1\nRebasing (3/7)\nerror: could not apply {}... round the totals"
    async with opened(tmp_path, failed("met", log.format("2dd8eff6")), *talkative()) as ask:
        reply = await ask(log.format("9c41be07"))
    assert reply["retrieval"] == {"strength": "strong"}
    assert reply["results"][0]["event"]["kind"] == "error"


async def test_another_complaint_amid_the_same_lines_is_not_strong(tmp_path):
    async with opened(tmp_path, failed("met", LOG), *talkative()) as ask:
        reply = await ask(LOG.replace("in assignment", "in comparison"))
    assert (reply["retrieval"]["strength"], reply["retrieval"]["missing_terms"]) == ("weak", ["comparison"])
    assert "event" not in reply["results"][0]


@pytest.mark.parametrize(
    "pasted",
    [
        behind("+", CODE),
        behind("> ", CODE),
        behind(" {} | ", CODE),
        f"have we seen this before?\n{CODE}",
        f"{CODE}\nwhat was the problem here?",
    ],
)
async def test_code_is_found_without_what_was_copied_with_it(tmp_path, pasted):
    wrote = talk("wrote", *filler(4), call(f"file_path: pay.go\ncontent: {CODE}", "Write", ("pay.go",)))
    text = "Settle an order: return an error if the order total is too small, a minimum charge, or is a gift."
    rivals = [talk(f"rival-{n}", text, text, at=day(n + 1)) for n in range(3)]
    async with opened(tmp_path, wrote, *rivals) as ask:
        reply = await ask(pasted)
    assert (reply["results"][0]["session_id"], reply["retrieval"]["strength"]) == ("wrote", "strong")


async def test_lines_that_the_history_has_with_their_numbers_are_found_as_they_are(tmp_path):
    numbered = behind("    {}→", CODE)
    read = talk("read", *filler(4), call("pay.go", "Read"), output(numbered, "Read"))
    # So many files have these words that only a phrase is looked for in them.
    files = [output(" ".join(sorted(CODE.split())) + f" {n}", "Read") for n in range(40)]
    rivals = [talk(f"rival-{n}", " ".join(sorted(CODE.split())), *files, at=day(n + 1)) for n in range(3)]
    async with opened(tmp_path, read, *rivals) as ask:
        assert (await ask.ids(numbered))[0] == "read"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Traceback:\n  File "a.py", line 3, in f\nKeyError: no such currency', "KeyError: no such currency"),
        ("=== RUN TestPay\n--- FAIL: TestPay (0.01s)\nFAIL", "--- FAIL: TestPay (0.01s)"),
        ("$ ls x\nls: x: No such file or directory", "ls: x: No such file or directory"),
        (
            "src/app.ts(3,9): error TS2304: Cannot find name 'x'",
            "app.ts(3,9): error TS2304: Cannot find name 'x'",
        ),
        ('2 tests differ\nerror: script "lint" exited with code 1', None),
        (
            "OSError: no such file\nDuring handling of the above exception\nLedgerError: no such book",
            "LedgerError: no such book",
        ),
        ("a.c:3:9: warning: unused variable\nb.c:9:5: error: unknown type", "b.c:9:5: error: unknown type"),
        (
            "test_pay.py:14: AssertionError\nFAILED test_pay.py::test_refund",
            "FAILED test_pay.py::test_refund",
        ),
        ("pay.go:15: 09:32 INFO started up\n--- FAIL: TestPay (0.01s)", "--- FAIL: TestPay (0.01s)"),
        ("panic: runtime error: nil pointer dereference\nmain.cropAvatar()", None),
        ('if err != nil {\n  t.Logf("ended with error: %v", err)\n}', None),
        ('"src/a.ts:3:4: total is undefined" NOT avatar', None),
        ("type Reply = {\n  error: string | null | undefined;\n}", None),
        ("why did we get TypeError: total is not a number", None),
        ("TypeError: total is not a number", None),
        ("what did we decide\nabout the job queue", None),
        ("+redis +queue +retry +backoff", None),
    ],
)
def test_the_gist_is_a_programs_own_complaint(text, expected):
    found = gist(text)
    assert (found and found.text) == expected


async def test_a_result_whose_output_is_already_quoted_says_so(tmp_path):
    runs = [talk(f"run-{n}", "Go", call("make"), output(LOG), "Done.", at=day(n)) for n in range(2)]
    async with opened(tmp_path, *runs) as ask:
        quoted, repeated = (await ask("float64 assignment"))["results"]
    assert ("passages" in quoted, "note" in quoted) == (True, False)
    assert ("passages" in repeated, repeated["note"]) == (
        False,
        "has the same matching text as another result",
    )

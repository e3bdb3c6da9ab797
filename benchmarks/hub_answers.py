"""Whether a hub answers as well on OpenSearch as on SQLite: one history is pushed to both, and both are asked.

python benchmarks/hub_answers.py DATA --coding-2 HOME --sets coding-2 --opensearch PREFIX
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

import labelled
from hub_rig import Program, add_cluster_arguments, cluster, hubs_of_both_kinds, tool_at
from labelled import Haystack
from retrieval import MEASURES, Answer

SHOWN = ("answered", "hit@1")


def measure(haystack: Haystack, work: Path, hubs: dict[str, Program]) -> None:
    machine = Program(work / haystack.name)
    (files := machine.home / "transcripts").mkdir()
    haystack.write(files)
    machine.run("add", files)
    for store, program in hubs.items():
        token = program.run("hub", "add-user", haystack.name)
        with program.serving_hub() as hub, tool_at(hub, token) as search:
            print(f"{store}: pushed in {machine.push_to(hub, token):.0f} s", flush=True)
            for name, questions in haystack.questions.items():
                answers = []
                for question in (each for each in questions if each.evidence):
                    results = search(query=question.text, also=list(question.also), mode="fast")["results"]
                    sessions = [result["session_id"] for result in results]
                    answers.append(Answer(question, sessions, " | ".join(labelled.strings(results))))
                print(f"{store:<11}{name:<30}n {len(answers):<5}{figures(answers)}", flush=True)


def figures(answers: list[Answer]) -> str:
    scores = {name: [MEASURES[name][1](a) for a in answers if MEASURES[name][0](a)] for name in SHOWN}
    return "  ".join(f"{name} {mean(each):.3f}" for name, each in scores.items() if each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    labelled.add_arguments(parser)
    add_cluster_arguments(parser, "1g")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, cluster(options, work := Path(scratch)) as (node,):
        for haystack in labelled.chosen(options):
            measure(haystack, work, hubs_of_both_kinds(work, node))


if __name__ == "__main__":
    main()

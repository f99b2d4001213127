"""The `mst-fast` command."""

import argparse
import json
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from mst_fast import __version__
from mst_fast.parser.evaluation.metrics import evaluate
from mst_fast.parser.evaluation.report import format_percent, format_report
from mst_fast.parser.io.compression import PRIMARY_SUFFIXES
from mst_fast.parser.io.paths import get_display_name
from mst_fast.parser.io.writers import reject_input_overwrite, require_writable
from mst_fast.parser.parser import INPUTS, Parser
from mst_fast.parser.training.reports import Epoch, Step


def _run_train(arguments: argparse.Namespace) -> None:
    for source in filter(None, [*arguments.train, arguments.dev]):
        reject_input_overwrite(source, arguments.output, "the model")
    names = ("epochs", "seed", "order", "features", "decoder", "learner", "k", "columns")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    require_writable(arguments.output)
    parser = Parser.train(
        arguments.train,
        arguments.dev,
        pseudo_projective=arguments.pseudo_projective,
        skip_invalid=arguments.skip_invalid,
        parser_only=arguments.parser_only,
        progress=True,
        on_epoch=_report_epoch,
        on_step=_report_step,
        **options,
    )
    parser.save(arguments.output)


def _report_epoch(epoch: Epoch) -> None:
    if epoch.uas is not None:
        best_marker = " *" if epoch.is_best else ""
        print(f"epoch {epoch.number}: dev UAS {epoch.uas:.2f}, LAS {epoch.las:.2f}{best_marker}", file=sys.stderr)


def _report_step(step: Step) -> None:
    scores = ", ".join(f"{name} {format_percent(score)}" for name, score in step.scores.items())
    print(f"{step.name}: dev {scores}", file=sys.stderr)


def _run_parse(arguments: argparse.Namespace) -> None:
    _reject_shared_stdin(arguments.model, arguments.text)
    reject_input_overwrite(arguments.model, arguments.output, "the parse")
    Parser.load(arguments.model).parse(
        arguments.text,
        arguments.output,
        input=arguments.input,
        retag=arguments.retag or (),
        keep_heads=arguments.keep_heads,
        confidence=arguments.confidence,
        k=arguments.k,
        workers=arguments.workers,
        progress=not (arguments.output == "-" and sys.stdout.isatty()),
    )


def _run_eval(arguments: argparse.Namespace) -> None:
    _reject_shared_stdin(arguments.gold, arguments.system, arguments.against)
    scores = evaluate(arguments.gold, arguments.system, relations=arguments.relations, against=arguments.against)
    if not scores["words"]:
        raise ValueError(f"{get_display_name(arguments.gold)}: no word has a head, so there is nothing to score")
    print(json.dumps(scores, indent=2) if arguments.json else format_report(scores))


def _run_show(arguments: argparse.Namespace) -> None:
    from mst_fast.parser.tree_selection import show  # imported lazily to reduce start-up time

    _reject_shared_stdin(arguments.file, arguments.gold)
    show(arguments.file, arguments.output or None, gold=arguments.gold, sentence=arguments.sentence)


def _reject_shared_stdin(*files: str | None) -> None:
    if files.count("-") > 1:
        raise ValueError("only one of the files can be stdin")


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    argument_parser = argparse.ArgumentParser(prog="mst-fast", description="Train and run a dependency parser.")
    argument_parser.add_argument("--version", action="version", version=f"mst-fast {__version__}")
    commands = argument_parser.add_subparsers(required=True, metavar="COMMAND")

    train_command = commands.add_parser("train", help="train a model")
    train_command.add_argument("train", nargs="+", metavar="TRAIN", help="CoNLL files, plain or compressed; - is stdin")
    train_command.add_argument("-o", "--output", required=True, metavar="MODEL")
    train_command.add_argument(
        "--dev", metavar="FILE", help="report each epoch's accuracy on this file, and keep the best"
    )
    train_command.add_argument("--epochs", type=int, metavar="N", help="default: 10")
    train_command.add_argument("--seed", type=int, metavar="N", help="default: 0")
    train_command.add_argument("--order", type=int, choices=[1, 2], help="default: 2, or 1 with the paper's features")
    train_command.add_argument("--features", choices=["rich", "paper"], help="default: rich")
    train_command.add_argument("--decoder", choices=["tarjan", "chu-liu-edmonds", "eisner"], help="default: tarjan")
    train_command.add_argument("--learner", choices=["single-best", "k-best", "factored"], help="default: single-best")
    train_command.add_argument("--k", type=int, metavar="N", help="trees for the k-best learner; default: 5")
    train_command.add_argument(
        "--columns", metavar="form,upos,...", help="of form, lemma, upos, xpos, feats; default: all"
    )
    train_command.add_argument(
        "--pseudo-projective", action="store_true", help="let eisner recover crossing arcs from labels"
    )
    train_command.add_argument(
        "--parser-only", action="store_true", help="leave out the tokenizer, tagger and lemmatizer"
    )
    train_command.add_argument(
        "--skip-invalid", action="store_true", help="leave out sentences whose heads make no tree"
    )
    train_command.set_defaults(run=_run_train)

    parse_command = commands.add_parser("parse", help="parse raw text or CoNLL")
    parse_command.add_argument("model", metavar="MODEL")
    parse_command.add_argument("text", nargs="?", default="-", metavar="INPUT", help="default: stdin")
    parse_command.add_argument(
        "-o", "--output", default="-", help=f"default: stdout; compressed if it ends in {PRIMARY_SUFFIXES}"
    )
    parse_command.add_argument(
        "--input",
        choices=INPUTS,
        default="conll",
        help="CoNLL (the default); running text; a sentence a line; or that with spaces between its words",
    )
    parse_command.add_argument(
        "--retag", metavar="all|COLUMN,...", help="predict lemma, upos, xpos or feats even where given"
    )
    parse_command.add_argument("--workers", type=int, default=-1, metavar="N", help="threads; default: every core")
    parse_command.add_argument("--keep-heads", action="store_true", help="keep the heads and labels that are there")
    parse_command.add_argument(
        "--confidence", action="store_true", help="write each head's and label's probability into MISC"
    )
    parse_command.add_argument("--k", type=int, metavar="N", help="write up to N trees for each sentence, best first")
    parse_command.set_defaults(run=_run_parse)

    eval_command = commands.add_parser("eval", help="score a parse against the gold trees")
    eval_command.add_argument("gold", metavar="GOLD")
    eval_command.add_argument("system", metavar="SYSTEM")
    eval_command.add_argument("--relations", action="store_true", help="also score each label, and list the confusions")
    eval_command.add_argument(
        "--against", metavar="OTHER", help="another parse: give the difference, with a 95%% interval"
    )
    eval_command.add_argument("--json", action="store_true")
    eval_command.set_defaults(run=_run_eval)

    show_command = commands.add_parser("show", help="draw trees")
    show_command.add_argument("file", metavar="FILE")
    show_command.add_argument("-o", "--output", metavar="TREE.svg", help="default: draw in the terminal")
    show_command.add_argument("--gold", metavar="GOLD", help="draw these trees beside them, and mark the differences")
    show_command.add_argument("--sentence", metavar="N|N-M|SENT_ID", help="only these; the first is 1")
    show_command.set_defaults(run=_run_show)
    if argv and argv[0] in commands.choices:  # only a command's own parser allows options between its files
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return argument_parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, and return the exit status."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    arguments = _parse_arguments(sys.argv[1:] if argv is None else argv)
    for name in ("SIGTERM", "SIGHUP"):  # unwinding removes the incomplete output file
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda signal_number, _: sys.exit(128 + signal_number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _print_message(str(message))
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        _discard_stdout()
        return 141
    except OSError as error:
        _discard_stdout()
        return _report_failure(f"{error.filename or '<stdout>'}: {error.strerror}" if error.errno else str(error))
    except ValueError as error:
        return _report_failure(str(error))
    except MemoryError:
        return _report_failure("out of memory")
    return 0


def _discard_stdout() -> None:
    """Redirect stdout to the null device, so that Python's flush at exit does not report another error."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _report_failure(message: str) -> int:
    _print_message(message)
    return 1


def _print_message(message: str) -> None:
    print(f"mst-fast: {message}", file=sys.stderr)

import sys
from contextlib import redirect_stdout, suppress
from typing import Annotated

import typer

from cleaner.api.errors import CleanerError
from cleaner.cli import options, terminal

Yes = Annotated[bool, typer.Option("-y", "--yes", help="Do not ask.")]
Print = Annotated[bool, typer.Option("--print", help="Change nothing; print the change, for a Cleaner kept in git.")]


def command(
    name: options.Name,
    namespace: options.OfNamespace = None,
    yes: Yes = False,
    print_only: Print = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show a Report, then let the Cleaner act on the objects in it and on no others."""
    from cleaner.api.names import API_VERSION
    from cleaner.api.times import format_time, utc_now
    from cleaner.cli.naming import key_of
    from cleaner.cli.show import print_data, print_reports
    from cleaner.forecast.cleaners import Question, forecast
    from cleaner.installed import listed
    from cleaner.kube.errors import ApiError
    from cleaner.review import NotApproved, approve, check_crd, open_review
    from cleaner.store.cleaners import get_cleaner

    cluster, key = options.connect(kubeconfig, context), key_of(name, namespace)
    review = open_review(cluster, key)
    with redirect_stdout(sys.stderr if print_only else sys.stdout):
        print_reports([review.report], options.Format.table)
    sys.stdout.flush()
    if print_only:
        try:
            with suppress(ApiError):  # Whoever commits the change need not have the right to patch Cleaners.
                check_crd(cluster, review)
        except NotApproved as error:
            terminal.complain("warning", str(error))
        identity = {"apiVersion": API_VERSION, "kind": key.kind.kind, "metadata": key.metadata(key.name)}
        print_data(identity | review.change, options.Format.yaml)
        return
    if release := review.helm_release:
        advice = "its next upgrade fails or undoes this, unless you put the change that --print shows into its values"
        terminal.complain("warning", f"the Helm release {release} manages this Cleaner, so {advice}")
    question = f"{review.action} these objects, each once its conditions pass and nothing keeps it?"
    if not yes and not typer.confirm(question, err=True):
        raise CleanerError("not approved; nothing was changed")
    approve(cluster, review)
    (approved,) = listed(cluster, [get_cleaner(cluster, key)])
    if approved.halt:
        terminal.say(f"Approved. Nothing is acted on yet: {approved.halt}")
        return
    found = forecast(cluster, [approved], lambda _: review.report, Question(utc_now(), reports_only=True))
    fates = sorted(found.by_cleaner[str(key)].values(), key=lambda fate: (bool(fate.hold), fate.at))
    if not fates or fates[0].hold:
        why = fates[0].hold.text if fates and fates[0].hold else "none of these objects will be due"
        terminal.say(f"Approved. As things stand, no run acts: {why}")
    elif approved.cleaner and fates[0].at <= (approved.cleaner.next_run(found.now) or found.now):
        terminal.say(f"Approved. The next run acts; to run now: cleaner run {key.arguments}")
    else:
        first = f"The first run that acts is that of {format_time(fates[0].at)}"
        terminal.say(f"Approved. {first}; see cleaner forecast {key.arguments}")

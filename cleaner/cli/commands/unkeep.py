from cleaner.cli import options, terminal


def command(
    target: options.Object,
    namespace: options.Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Take our keep and ignore markers off an object, and delete a ConfigMap that `keep` made for a Namespace.

    Its history went on while it was kept, so the next run may delete it.
    """
    from cleaner.api.text import plain
    from cleaner.api.times import utc_now
    from cleaner.marking import out_of_sight, still_kept_by, unkeep

    cluster = options.connect(kubeconfig, context)
    kind, namespace, name = options.locate(cluster, target, namespace)
    removed = unkeep(cluster, kind, namespace, name)
    words = f"is no longer marked with {', '.join(removed)}" if removed else "has none of our markers"
    print(plain(f"{kind.kind} {name} {words}"))
    for marker in still_kept_by(cluster, kind, namespace, name, utc_now()):
        terminal.complain("warning", f"it is still kept by {marker}")
    for gap in out_of_sight(cluster, kind, name):
        terminal.complain("warning", gap)

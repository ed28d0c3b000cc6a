"""The rival's scripts for suite/repls."""

from __future__ import annotations

from shlex import quote

from scripts.reading import find, last_line

from scripts import repls

from . import tmux
from .tool import Shell


@repls.double_charge.rival
def _(shell: Shell, customer: str) -> None:
    banner_lines = shell.run("./console").count("\n")

    def console(code: str) -> str:
        return shell.run(f"./console <<<'{code}'|&sed 1,{banner_lines}d")

    charge = repls.second_payment(console(f"shop.charges({customer})"))
    console(f"shop.refund({charge}); shop.commit(); exit()")


@repls.load_once.rival
def _(shell: Shell) -> str:
    """Keeps the readings in a file."""
    keep = 'pickle.dump(rows, open("rows.pkl", "wb"))'
    load = f"import meters, pickle; rows = meters.load(); {keep}; print({repls.FIRST_ROWS})"
    shell.run(f"python3 -c {quote(load)}")
    reload = 'import pickle; rows = pickle.load(open("rows.pkl", "rb"))'
    return last_line(shell.run(f"python3 -c '{reload}\n{repls.MOST_KWH}'"))


@repls.stuck_job.rival
def _(shell: Shell) -> str:
    """The task says what to do at each point, so one call can do it all."""
    prompt = tmux.wait_for_prompt("'>>>'")
    reply = shell.run(
        tmux.start("./mailer"),
        tmux.press("'job.run()'", "Enter"),
        tmux.wait_for("retrying"),
        tmux.press("C-c"),
        prompt,
        tmux.send("job.skip(); job.run()"),
        prompt,
        tmux.SHOW_WITHOUT_ECHO,
    )
    return find(repls.DROPPED, reply)


repls.noisy_replay.rival(repls.replay_twice)


@repls.paged_api.rival
def _(shell: Shell) -> str:
    shell.run(f"./console <<<{quote(repls.FIRST_PAGE)}")
    return find(r"([\d.]+)$", shell.run(f"./console <<<{quote(repls.ALL_PAGES)}"))


@repls.release_shell.rival
def _(shell: Shell) -> None:
    """The listing warns of a confirmation, so the promotion gets a terminal."""
    shell.run("source release.sh")
    script = f". ./release.sh >/dev/null; {repls.PROMOTE}"
    question = shell.run(
        tmux.start_and_keep(f"bash -c {quote(script)}"), tmux.wait_for_calm(), tmux.SHOW
    )
    code = find(repls.CODE, question)
    shell.run(tmux.send(code), tmux.wait_for("exit "), tmux.SHOW_WITHOUT_ECHO)


@repls.ticket_chain.rival
def _(shell: Shell, first: str, team: str) -> None:
    second = repls.original_of(shell.run(f"./helpdesk <<<'show {first}'"))
    status = """./helpdesk <<<"show $t"|grep ^Status|tail -1"""
    shell.run(
        f"t={second}",
        f"while s=$({status});[[ $s = *duplicate* ]];do t=${{s##* }};done",
        f'echo $t;[[ $s = *open ]]&&./helpdesk <<<"assign $t {team}"',
    )

"""People's own start-up files still load, and change neither our input nor the output."""

import os
import shutil

import pytest
from host import PROJECT, WAITING

pytestmark = pytest.mark.usefixtures("fish_has_run")
TEXT = 'row[1] (a) {b} "c" http://x/?y=1&z ! #'
STARSHIP = shutil.which(
    "starship", path=f"{PROJECT}/target/test-env/conda/bin:{os.environ['PATH']}"
)
TMUX = '[ -z "$TMUX" ] && exec tmux -S socket -f /dev/null new-session'
FISH = ".config/fish/config.fish"
SETUPS = {
    "bash-hook": ("bash", ".bashrc", 'PROMPT_COMMAND=\'echo "was $?"; PS1="$PWD> "\''),
    "bash-appended-hook": ("bash", ".bashrc", 'PROMPT_COMMAND="$PROMPT_COMMAND; false"'),
    "bash-prepended-hook": ("bash", ".bashrc", 'PROMPT_COMMAND="true; $PROMPT_COMMAND"'),
    "bash-starship": ("bash", ".bashrc", f'eval "$({STARSHIP} init bash)"'),
    "bash-tall-prompt": ("bash", ".bashrc", r"PS1='\n1\n2\n3\n\w\n➜ '"),
    "bash-vi": ("bash", ".bashrc", "set -o vi; bind 'set show-mode-in-prompt on'"),
    "bash-brackets": ("bash", ".inputrc", '"[": "\\C-v[]\\C-b"\nset enable-bracketed-paste off'),
    "bash-strict": ("bash", ".bashrc", "set -u; trap 'true' ERR"),
    "bash-tmux": ("bash", ".bashrc", TMUX),
    "zsh-hooks": (
        "zsh",
        ".zshrc",
        "precmd() { print -P '%~' }; f() { print top }; precmd_functions=(f)",
    ),
    "zsh-starship": ("zsh", ".zshrc", f'eval "$({STARSHIP} init zsh)"'),
    "zsh-two-lines-and-right": ("zsh", ".zshrc", r"PROMPT=$'top\n%# '; RPROMPT='%* right'"),
    "zsh-vi": (
        "zsh",
        ".zshrc",
        "bindkey -v; PROMPT=$'a\\nb '\n"
        "zle-line-init() { zle reset-prompt; false }; zle -N zle-line-init",
    ),
    "zsh-brackets": (
        "zsh",
        ".zshrc",
        "pair() { LBUFFER+='['; RBUFFER=\"]$RBUFFER\" }; zle -N pair; bindkey '[' pair\n"
        "autoload -U url-quote-magic bracketed-paste-magic\n"
        "zle -N self-insert url-quote-magic; zle -N bracketed-paste bracketed-paste-magic",
    ),
    "zsh-tmux": ("zsh", ".zshrc", TMUX),
    "zsh-login": ("zsh -l", ".zprofile", "true"),
    "fish-starship": ("fish", FISH, f"{STARSHIP} init fish | source"),
    "fish-two-lines-and-right": (
        "fish",
        FISH,
        "function fish_prompt; echo top; echo '> '; end; function fish_right_prompt; date; end",
    ),
    "fish-vi": ("fish", FISH, "fish_vi_key_bindings"),
    "fish-brackets": ("fish", FISH, "bind [ 'commandline -i []' backward-char"),
    "fish-tmux": ("fish", FISH, "set -q TMUX; or exec tmux -S socket -f /dev/null new-session"),
}


def write(place, name, text):
    file = place.home / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text + "\n")


@pytest.mark.parametrize(("shell", "file", "text"), SETUPS.values(), ids=SETUPS)
def test_shell_works_as_without_it(any_host, place, shell, file, text):
    is_script = file != ".inputrc"
    write(place, file, text + "\nexport LOADED=yes" * is_script)
    any_host.repl(shell).expect(sure=None, screen=None)
    any_host.send("printenv TMUX; echo $LOADED").expect("yes" * is_script, last_exit=0, sure=None)
    any_host.send(f"echo '{TEXT}'").expect(TEXT, last_exit=0)
    any_host.send("printf 'no newline'; false").expect("no newline", last_exit=1)
    any_host.send("echo 4\n\n\techo 2").expect("4\n2", last_exit=0, sure=None)


def test_users_hook_sees_the_commands_status(host, place):
    write(place, ".bashrc", "PROMPT_COMMAND='PS1=\"$? \"'")
    write(place, ".zshrc", 'precmd() { PS1="$? " }')
    for shell in "bash", "zsh":
        host.repl(shell, shell)
        host.send("sh -c 'exit 3'", shell).expect(prompt="3 ", last_exit=3)


@pytest.mark.parametrize("shell", [pytest.param("bash", marks=pytest.mark.linux), "zsh"])
def test_start_up_file_may_be_read_again(host, place, shell):
    text = "PROMPT_COMMAND=true; precmd() { true; }; PS1='$ '"
    write(place, f".{shell}rc", text)
    host.repl(shell)
    host.send(f". ~/.{shell}rc").expect("")
    host.send("false").expect("", last_exit=1, prompt="$ ")


def test_what_a_hook_prints_only_now_and_then_is_output(host, place):
    write(place, ".bashrc", "PROMPT_COMMAND='[ -e news ] && echo loading; rm -f news; echo usual'")
    host.repl("bash")
    host.send("touch news").expect("loading")


def test_inputrc_changes_no_line_for_python(any_host, place):
    write(place, ".inputrc", 'set editing-mode vi\nset show-mode-in-prompt on\n"(": "\\C-v()\\e[D"')
    any_host.repl().expect(prompt=">>> ")
    any_host.send("abs(-42)").expect("42", status=WAITING)


@pytest.mark.linux
def test_irbrc_loads_and_its_history_stays_empty(host, place):
    write(place, ".irbrc", "ANSWER = 42; IRB.conf[:SAVE_HISTORY] = 100")
    host.repl("irb")
    host.send('"a\tb".bytes << ANSWER').expect("=> [97, 9, 98, 42]")
    host.send("<<END\na\n\nb\nEND").expect(r'=> "a\n\nb\n"')
    host.send("exit").expect(status="completed")
    assert not (place.home / ".irb_history").exists()


@pytest.mark.parametrize(("shell", "file"), [("zsh", ".zshrc"), ("bash", ".bashrc")])
def test_path_from_an_interactive_shells_file_is_found(place, shell, file):
    write(place, "tools/mine", "#!/bin/sh\necho found")
    (place.home / "tools/mine").chmod(0o755)
    write(place, file, f'{TMUX}\necho noise; export PATH="$HOME/tools:$PATH"')
    host = place.serve(PATH="/usr/bin:/bin", SHELL=shutil.which(shell))
    host.start("mine").expect("found")


def test_nothing_that_prints_beside_a_slow_hook_is_lost(host, place):
    write(place, ".bashrc", "PROMPT_COMMAND='sleep 0.1'")
    host.repl("bash")
    bodies = [host.send("for n in $(seq 40); do echo; echo n$n; sleep 0.02; done &").body]
    while "n40" not in bodies[-1]:
        assert len(bodies) < 200
        bodies.append(host.send("true").body)
    assert all(f"n{number}" in "".join(bodies) for number in range(1, 41))


def test_exact_output_has_no_line_for_a_tall_prompt(host, place):
    write(place, ".bashrc", "PROMPT_COMMAND='echo $PWD'; PS1='a\\nb\\n$ '")
    code = "import replhold; replhold.shell('bash').send('cd /; echo 42').output"
    host.cell(code).expect("'42'")


@pytest.mark.parametrize(
    ("shell", "change"),
    [
        ("bash", 'PROMPT_COMMAND="true; $PROMPT_COMMAND"'),
        ("zsh", "precmd() { true; }"),
        ("zsh", "precmd_functions=()"),
        ("zsh", "precmd() { true; }; precmd_functions=()"),
    ],
)
def test_changing_a_hook_gives_no_wrong_status(host, shell, change):
    host.repl(shell)
    assert host.send(f"{change}; (exit 3)").fields.get("last_exit") in (None, "3")
    host.send("(exit 4)").expect(last_exit=4, sure=None)


def test_fish_takes_a_venv_and_leaves_answers_to_read_alone(host):
    host.repl("fish")
    host.send("python3 -m venv --without-pip v; false")
    host.send("set x 1").expect(last_exit=0)
    assert "(v)" in host.send("source v/bin/activate.fish").expect("").fields["prompt"]
    assert "(v)" not in host.send("deactivate").expect("").fields["prompt"]
    host.send("read -P 'Name: ' x")
    host.send("a)b")
    host.send("echo $x").expect("a)b")

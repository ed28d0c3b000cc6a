# Makes fish declare its prompts. It is read before the user's config.fish.
if status is-interactive; and test (tty) = "$REPLHOLD_TTY"; and not functions -q _replhold_mark
    set -g _replhold_id $fish_pid.(random)
    set -g _replhold_count 0

    # Start-up files often start a multiplexer unless one is running.
    if not set -q TMUX
        set -gx TMUX /dev/null,0,0
        set -gx STY replhold
        set -gx ZELLIJ 0
    end

    function _replhold_mark
        printf '\e]7788;%s;%s;%s;%s\a' $REPLHOLD_MARK $_replhold_id $_replhold_count $argv[1]
    end

    function _replhold_begin
        set -g _replhold_count (math $_replhold_count + 1)
        set -g _replhold_status $argv[1]
        set -g _replhold_step ready
        _replhold_mark hooks >&2
    end

    # Commands such as a venv's activation wrap the prompt too, so they must find the user's own.
    function _replhold_before_command --on-event fish_preexec
        set -g _replhold_generation $status_generation
        if functions -q _replhold_own_prompt
            functions -e fish_prompt
            functions -c _replhold_own_prompt fish_prompt
            functions -e _replhold_own_prompt
        end
    end

    function _replhold_after_command --on-event fish_postexec
        set -l last $status
        # Some commands, such as `set`, leave the status as it was.
        test "$_replhold_generation" = "$status_generation"; and set last 0
        set -e _replhold_generation
        _replhold_begin $last
        set -g _replhold_has_begun
    end

    function _replhold_before_prompt --on-event fish_prompt
        set -q _replhold_generation; and return
        set -q _replhold_has_begun; or _replhold_begin ''
        set -e _replhold_has_begun
        if test "$TMUX" = /dev/null,0,0
            set -e TMUX STY ZELLIJ
        end
        set -gx PAGER cat
        set -gx GIT_PAGER cat
        set -gx MANPAGER cat
        set -g fish_autosuggestion_enabled 0
        functions -q _replhold_own_prompt; or _replhold_wrap
        for mode in default insert
            bind -M $mode \r _replhold_enter
        end
    end

    function _replhold_wrap
        functions -c fish_prompt _replhold_own_prompt
        function fish_prompt
            set -l lines (_replhold_own_prompt)
            set -l facts "program=fish;wraps=1;status=$_replhold_status"
            string match -qr '[[:cntrl:]]' -- $PWD; or set facts "$facts;cwd=$PWD"
            if test $_replhold_step = ready
                _replhold_mark "hooked;$facts" >&2
                _replhold_mark start >&2
            end
            string join \n -- $lines[1..-2] "$lines[-1]"(_replhold_mark "$_replhold_step;$facts")
        end
    end

    # Left to itself fish shows no prompt for the rest of a command, and keeps a wrong one to edit.
    function _replhold_enter
        # In a command, it is `read` that has the editor.
        if set -q _replhold_generation
            commandline -f execute
            return
        end
        commandline --is-valid 2>/dev/null
        switch $status
            case 2
                set -g _replhold_count (math $_replhold_count + 1)
                set -g _replhold_step more
                commandline -f execute repaint
                return
            case 1
                set -l text (commandline | string collect)
                test -n "$text"; and commandline -r -- "eval "(string escape -- $text)
        end
        commandline -f execute
    end
end

# Typed into a Python REPL, with `source` set, to run a block as a file would: blank lines are
# harmless, and an error stops it. The last expression's value is shown, as at the prompt.
# Every byte is echoed, so comments are stripped first. Python 2.7 must be able to run it.
import ast
import linecache
import sys

# The screen then shows the block in place of this.
__import__("os").write(1, b"\033]7789\a")
frame = sys._getframe(2)
text = globals()["source"]
name = "<block-" + str(sum(key.startswith("<block-") for key in linecache.cache) + 1) + ">"
linecache.cache[name] = (len(text), None, text.splitlines(True), name)
try:
    tree = compile(text, name, "exec", int(ast.PyCF_ONLY_AST), True)
    body = tree.body
    last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
    eval(compile(tree, name, "exec", 0, True), frame.f_globals, frame.f_locals)
    if last:
        eval(compile(ast.Interactive(last), name, "single"), frame.f_globals, frame.f_locals)
except SystemExit:
    raise
except BaseException as error:
    trace = getattr(sys.exc_info()[2], "tb_next", None)
    vars(sys).update(last_type=type(error), last_value=error, last_exc=error, last_traceback=trace)
    show = sys.excepthook
    if show is sys.__excepthook__:
        show = __import__("traceback").print_exception
    error.__traceback__ = trace
    show(type(error), error, trace)

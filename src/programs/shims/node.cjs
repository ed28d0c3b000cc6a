// Makes node's REPL declare its prompts. It is loaded with --require.
'use strict';

const token = process.env.REPLHOLD_MARK;
// A child that the REPL forks would get the same options.
const place = process.execArgv.indexOf(__filename);
if (place > 0) process.execArgv.splice(place - 1, 2);

/** Calls `onError` whenever the REPL reports an error, which it keeps for `_error`. */
function watchErrors(/** @type {object} */ repl, /** @type {() => void} */ onError) {
  let last = repl.lastError;
  Object.defineProperty(repl, 'lastError', {
    configurable: true,
    get: () => last,
    set: (error) => {
      last = error;
      if (!String(error?.code).endsWith('_INTERRUPTED')) onError();
    },
  });
}

function declarePrompts() {
  const { prototype } = require('node:repl').REPLServer;
  const { displayPrompt } = prototype;
  const declarer = `${process.pid}.${Date.now()}`;
  let own;
  let count = 0;
  let failed = false;

  prototype.displayPrompt = function (...options) {
    if (own === undefined) {
      own = this;
      watchErrors(this, () => (failed = true));
    }
    const result = displayPrompt.apply(this, options);
    if (this === own && !this.editorMode) {
      const step = this.getPrompt() === this._initialPrompt ? 'ready' : 'more';
      const facts = `program=node;wraps=1;failed=${Number(failed)}`;
      require('node:fs').writeSync(1, `\x1b]7788;${token};${declarer};${++count};${step};${facts}\x07`);
      failed = false;
    }
    return result;
  };
}

const { isatty } = require('node:tty');
if (token && isatty(0) && isatty(1)) declarePrompts();

// Turns a cell into scripts whose declarations outlast it and can be repeated.
//
// Each name that a cell declares becomes one global `let`, and each declaration an assignment to
// it. Every line keeps its number, so that stack traces are right.
"use strict";

const { stripTypeScriptTypes } = require("node:module");
const process = require("node:process");
// node's own REPL parses with these. No public module of node's has a parser.
const acorn = require("internal/deps/acorn/acorn/dist/acorn");
const walk = require("internal/deps/acorn/acorn-walk/dist/walk");

const OPTIONS = {
  ecmaVersion: "latest",
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  locations: true,
};

/**
 * @typedef {{type: string, start: number, end: number, [member: string]: any}} Node
 * @typedef {{start: number, end: number, text: string}} Edit
 * @typedef {object} Rewritten
 * @property {string[]} declared
 * @property {string[]} imported Those of them that an `import` declares.
 * @property {string[]} assigned
 * @property {{text: string, line: number}[]} functions Statements to run first, as they are hoisted.
 * @property {string} body A function from the helpers in `cells.cjs` to a promise of `{value}`.
 */

/**
 * @param {string} code
 * @param {boolean} isTypeScript Otherwise only what is not JavaScript is taken for TypeScript.
 * @returns {Rewritten}
 */
function rewrite(code, isTypeScript) {
  if (isTypeScript) {
    return new Rewriter(withoutTypes(code)).result();
  }
  try {
    return new Rewriter(code).result();
  } catch (error) {
    try {
      return new Rewriter(withoutTypes(code)).result();
    } catch (typed) {
      throw typed.code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX" ? typed : error;
    }
  }
}

/**
 * @param {string} code
 * @returns {string} With spaces in their place.
 */
function withoutTypes(code) {
  // It would say that it is experimental.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return stripTypeScriptTypes(code);
  } finally {
    process.emitWarning = emitWarning;
  }
}

/**
 * @param {string} code
 * @returns {[string, Node]} As at a console, `{a: 1}` is an object and not a block.
 */
function parsed(code) {
  if (/^\s*\{[^]*\}\s*$/.test(code)) {
    try {
      return [`(${code})`, acorn.parse(`(${code})`, OPTIONS)];
    } catch {
      // It is a block.
    }
  }
  return [code, acorn.parse(code, OPTIONS)];
}

/**
 * @param {Node} pattern
 * @returns {string[]}
 */
function namesIn(pattern) {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ObjectPattern":
      return pattern.properties.flatMap((it) => namesIn(it.value ?? it));
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "AssignmentPattern":
      return namesIn(pattern.left);
    case "RestElement":
      return namesIn(pattern.argument);
    default:
      return [];
  }
}

/**
 * @param {Node} node
 * @returns {boolean} Whether it declares a function or a class by name.
 */
function isNamed(node) {
  return node.type.endsWith("Declaration") && node.id !== null;
}

class Rewriter {
  /** @type {Edit[]} */
  #edits = [];
  #declared = new Set();
  #imported = [];
  /** The statements that stand for its imports, which come before all others. */
  #loading = "";
  #assigned = new Set();
  /** @type {Node[]} */
  #functions = [];
  #code;
  #program;

  /** @param {string} code */
  constructor(code) {
    [this.#code, this.#program] = parsed(code.replace(/^\uFEFF?(#!.*)?/, ""));
  }

  /** @returns {Rewritten} */
  result() {
    const statements = this.#program.body;
    const last = statements.findLast((it) => it.type !== "EmptyStatement");
    if (last?.type === "ExpressionStatement") {
      // The statement has any brackets that are around its expression.
      const end = this.#code[last.end - 1] === ";" ? last.end - 1 : last.end;
      this.#around({ start: last.start, end }, ";return {value: (", ")}");
    }
    for (const statement of statements) {
      this.#atTop(statement);
    }
    this.#outsideFunctions();
    walk.simple(this.#program, {
      MetaProperty: (node) => node.meta.name === "import" && this.#replace(node, "$importMeta"),
      // A script has no place from which to resolve one.
      ImportExpression: ({ start }) => this.#replace({ start, end: start + "import".length }, "$import"),
    });

    const isStrict = statements.some((it) => it.directive === "use strict");
    const strict = isStrict ? '"use strict";' : "";
    const functions = this.#functions.map((node) => ({
      text: `(() => {${strict}${node.id.name} = ${this.#takeOut(node)}})()`,
      line: node.loc.start.line,
    }));
    const body = this.#edited(this.#edits, 0, this.#code.length);
    return {
      declared: [...this.#declared],
      imported: this.#imported,
      assigned: [...this.#assigned],
      functions,
      body: `(async ($cell) => {${strict}\n${this.#loading}${body}\n})`,
    };
  }

  /** @param {Node} node A statement. */
  #atTop(node) {
    if (node.type === "VariableDeclaration" && /^(let|const)$/.test(node.kind)) {
      this.#assignInstead(node);
    } else if (node.type === "ClassDeclaration" && node.id) {
      this.#declared.add(node.id.name);
      this.#around(node, `${node.id.name} = `, ";");
    } else if (node.type === "FunctionDeclaration" && node.id) {
      this.#declared.add(node.id.name);
      this.#functions.push(node);
      // With a name of its own, it would not see a later value of the variable.
      this.#replace(node.id, "");
    } else if (node.type === "ImportDeclaration") {
      this.#importInstead(node);
    } else if (node.type === "ExportDefaultDeclaration" && !isNamed(node.declaration)) {
      const end = this.#code.indexOf("default", node.start) + "default".length;
      this.#replace({ start: node.start, end }, ";$cell.exported =");
      this.#around(node, "", ";");
    } else if (node.type.startsWith("Export") && node.declaration) {
      this.#replace({ start: node.start, end: node.declaration.start }, ";");
      this.#atTop(node.declaration);
    } else if (node.type.startsWith("Export")) {
      this.#replace(node, ";");
    }
  }

  #outsideFunctions() {
    const inLoop = (node, _, visit) => {
      const head = node.init ?? node.left;
      if (head?.kind === "var") {
        head.isInLoop = true;
      }
      if (node.await) {
        this.#around(node.body, "{await $cell.unlessInterrupted();", "}");
      }
      walk.base[node.type](node, null, visit);
    };
    walk.recursive(this.#program, null, {
      Function: () => {},
      StaticBlock: () => {},
      ForStatement: inLoop,
      ForInStatement: inLoop,
      ForOfStatement: inLoop,
      VariableDeclaration: (node, _, visit) => {
        if (node.kind === "var") {
          this.#assignInstead(node);
        }
        walk.base.VariableDeclaration(node, null, visit);
      },
      AssignmentExpression: (node, _, visit) => {
        namesIn(node.left).forEach((name) => this.#assigned.add(name));
        walk.base.AssignmentExpression(node, null, visit);
      },
      AwaitExpression: (node, _, visit) => {
        const operand = { start: node.start + "await".length, end: node.end };
        this.#around(operand, " $cell.unlessInterrupted(", ")");
        visit(node.argument, null);
      },
    });
  }

  /** @param {Node} node A declaration of variables. */
  #assignInstead(node) {
    for (const { id, init } of node.declarations) {
      namesIn(id).forEach((name) => this.#declared.add(name));
      if (!init && node.kind !== "var") {
        this.#replace({ start: id.end, end: id.end }, " = undefined");
      }
    }
    const keyword = { start: node.start, end: node.declarations[0].start };
    if (node.isInLoop) {
      this.#replace(keyword, "");
      return;
    }
    this.#replace(keyword, "void (");
    const { end } = node.declarations.at(-1);
    this.#edits.push({ start: end, end, text: node.end > end ? ")" : ");", closes: node });
  }

  /** @param {Node} node */
  #importInstead(node) {
    const members = [];
    let whole = "";
    for (const { type, imported, local } of node.specifiers) {
      this.#declared.add(local.name);
      this.#imported.push(local.name);
      if (type === "ImportNamespaceSpecifier") {
        whole = `${local.name} = `;
      } else {
        members.push([imported?.name ?? imported?.value ?? "default", local.name]);
      }
    }
    const pattern = members.map(([name, local]) => `${JSON.stringify(name)}: ${local}`).join(", ");
    const attributes = (node.attributes ?? []).map((it) => [it.key.name ?? it.key.value, it.value.value]);
    const given = [node.source.value, Object.fromEntries(attributes), members.map(([name]) => name)];
    const loading = `await $cell.unlessInterrupted($cell.load(...${JSON.stringify(given)}))`;
    this.#loading += `void ({${pattern}} = ${whole}${loading});`;
    this.#replace(node, ";");
  }

  /**
   * @param {{start: number, end: number}} span
   * @param {string} text
   */
  #replace({ start, end }, text) {
    const breaks = this.#code.slice(start, end).replace(/[^\n]/g, "");
    this.#edits.push({ start, end, text: text + breaks });
  }

  /**
   * @param {{start: number, end: number}} span
   * @param {string} before
   * @param {string} after
   */
  #around(span, before, after) {
    const { start, end } = span;
    this.#edits.push({ start, end: start, text: before, opens: span });
    this.#edits.push({ start: end, end, text: after, closes: span });
  }

  /**
   * @param {Node} node
   * @returns {string} Its text, which the body then lacks.
   */
  #takeOut(node) {
    const isWithin = (edit) => edit.start > node.start && edit.end < node.end;
    const text = this.#edited(this.#edits.filter(isWithin), node.start, node.end);
    this.#edits = this.#edits.filter((edit) => !isWithin(edit));
    this.#replace(node, ";");
    return text;
  }

  /**
   * @param {Edit[]} edits
   * @param {number} from
   * @param {number} to
   * @returns {string}
   */
  #edited(edits, from, to) {
    // At one place: what closes comes first, the innermost leading; then what opens, likewise last.
    const order = ({ opens, closes, start, end }) => {
      if (closes) {
        return [1, -closes.start];
      }
      return opens ? [2, -opens.end] : [start === end ? 0 : 3, 0];
    };
    const sorted = edits.toSorted((one, other) => {
      const [a, b] = [order(one), order(other)];
      return one.start - other.start || a[0] - b[0] || a[1] - b[1];
    });
    let [text, at] = ["", from];
    for (const edit of sorted) {
      text += this.#code.slice(at, edit.start) + edit.text;
      at = edit.end;
    }
    return text + this.#code.slice(at, to);
  }
}

module.exports = { rewrite, canStripTypes: stripTypeScriptTypes !== undefined };

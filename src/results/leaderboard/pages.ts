import type { Context } from "hono";
import { html, raw } from "hono/html";
import { hashOf } from "../viewer/page.ts";
import { minuteOf, type PushedRun } from "./bundle.ts";

type Markup = ReturnType<typeof html>;
type Page = Response | Promise<Response>;

/** Behind a proxy, the first page may be asked for as `/board`, from which no relative link leads into `/board/`. */
const ADD_SLASH =
  'location.pathname.endsWith("/") || location.replace(location.pathname + "/" + location.hash)';

const POLICY = `default-src 'none'; script-src ${hashOf(ADD_SLASH)}; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'`;

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 Inter, system-ui, sans-serif; }
main { max-width: 60rem; margin: 2.5rem auto; padding: 0 1.5rem; overflow-x: auto; }
h1 { font-size: 1.6rem; margin: 0.5rem 0; }
p { margin: 0 0 1rem; opacity: 0.8; }
a { color: light-dark(#4f46e5, #a5b4fc); }
form { display: grid; gap: 0.5rem; max-width: 22rem; margin: 18vh auto 1rem; }
label, th, button { font-weight: 600; }
input, button { font: inherit; padding: 0.6rem 0.75rem; border-radius: 0.5rem; border: 1px solid #8888; }
button { background: #4f46e5; border-color: #4f46e5; color: #fff; cursor: pointer; }
table { width: 100%; border-collapse: collapse; }
th, td { text-align: left; padding: 0.5rem 1rem 0.5rem 0; border-bottom: 1px solid #8884; }
[role="alert"] { color: light-dark(#b42318, #ff9c8f); opacity: 1; margin: 0; }`;

/**
 * The form is served at the requested page's address and posts to it, so that a link to any view still works after
 * signing in.
 */
export function signInPage(context: Context, status: 200 | 401, problem?: string): Page {
  const form = html`<form method="post">
<h1>Holdout</h1>
<p>Sign in to see your team's leaderboard. Whoever runs it has the token.</p>
<label for="token">Token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
${problem && html`<p role="alert">${problem}</p>`}
<button>Sign in</button>
</form>`;
  return page(context, "Sign in", form, status);
}

export function runsPage(context: Context, runs: PushedRun[]): Page {
  const rows = runs.map(
    ({ id, name, trials, pushed_by, pushed_at }) =>
      html`<tr><td>${name}<td>${trials}<td>${pushed_by}<td>${minuteOf(pushed_at)}<td><code>${id}</code>`,
  );
  const list = html`<a href="./">Leaderboard</a>
<h1>Runs</h1>
<p>Add one with <code>holdout push RUN</code>, and remove one with <code>holdout push --remove ID</code>.</p>
<table><thead><tr><th>Run<th>Trials<th>Pushed by<th>When<th>Id<tbody>${rows}</table>`;
  return page(context, "Runs", list, 200);
}

function page(context: Context, title: string, body: Markup, status: 200 | 401): Page {
  const document = html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Holdout</title>
<style>${raw(STYLE)}</style>
${context.req.path === "/" && raw(`<script>${ADD_SLASH}</script>`)}
<main>${body}</main>
</html>`;
  return context.html(document, status, { "content-security-policy": POLICY });
}

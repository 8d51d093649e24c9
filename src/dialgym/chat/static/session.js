// The operator's token: signing in and out, and requests that carry it.

import { byId, call, element, say, sentence } from "./common.js";

const UNAUTHORIZED = 401;
const WRONG = "That is not this server's token.";
const STALE = "The server has restarted with a new token. Sign in again.";

const linked = new URLSearchParams(location.search).get("token");
let token = tokenIn(linked ?? sessionStorage.getItem("token") ?? "");
let ifRefused = linked ? WRONG : token && STALE;
// The token leaves the address bar, where others might see it.
history.replaceState(null, "", location.pathname);

const form = element("form", "sign-in card");
form.hidden = true;
form.innerHTML = `
  <img src="static/icon.svg" alt="" width="44" height="44">
  <h1>Sign in</h1>
  <p class="muted">Paste the link that dialgym printed when it started, or just its token.</p>
  <div>
    <input name="token" type="password" aria-label="Link or token" autocomplete="off" required>
    <button>Sign in</button>
  </div>
  <p class="problem" role="alert" hidden></p>`;
document.body.append(form);

// People paste whole links, and spaces with them. A header can hold only plain ASCII.
function tokenIn(text) {
  const query = text.match(/\?(token=\S+)/);
  const found = query ? new URLSearchParams(query[1]).get("token") : text.trim();
  return /^[!-~]+$/.test(found) ? found : "";
}

function showForm(shown) {
  const appears = shown && form.hidden;
  form.hidden = !shown;
  byId("private").hidden = shown;
  say(form.querySelector(".problem"), shown ? ifRefused : "");
  if (appears) form.token.focus();
}

export const isSignedIn = () => !byId("private").hidden;

export async function ask(method, path, body) {
  try {
    const answer = await call(method, `operator/${path}`, body, { Authorization: `Bearer ${token}` });
    sessionStorage.setItem("token", token);
    ifRefused = STALE;
    showForm(false);
    return answer;
  } catch (error) {
    if (error.status !== UNAUTHORIZED) {
      if (!form.hidden) say(form.querySelector(".problem"), sentence(error.message));
      else showForm(false);
      throw error;
    }
    sessionStorage.removeItem("token");
    showForm(true);
    throw new Error("you were signed out");
  }
}

// `load` fills the page, now and after each signing in.
export function begin(load) {
  form.onsubmit = (event) => {
    event.preventDefault();
    [token, ifRefused] = [tokenIn(form.token.value), WRONG];
    form.reset();
    load();
  };
  byId("sign-out").onclick = () => {
    token = "";
    sessionStorage.removeItem("token");
    location.reload();
  };
  load();
}

// A real OpenID provider on loopback: node provider.mjs MODULES PORT CALLBACK ACCOUNTS
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const [modules, port, callback, listed] = process.argv.slice(2);
const accounts = JSON.parse(listed);
const { default: Provider } = await import(`${modules}/oidc-provider/lib/index.js`);

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "rembric", client_secret: "secret", redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } }, // Its own pages load fonts from elsewhere.
  renderError: (context, error) => { context.body = JSON.stringify(error); },
  findAccount: (context, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
});
const protocol = provider.callback();

createServer(async (request, response) => {
  if (request.url.startsWith("/app")) return response.end("An OAuth client of Rembric.");
  if (!request.url.startsWith("/interaction/")) return protocol(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form method="post"><label>Account <input name="id"></label></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("id");
  const grant = new provider.Grant({ accountId, clientId: "rembric" });
  grant.addOIDCScope("openid email profile");
  const result = accounts[accountId]
    ? { login: { accountId }, consent: { grantId: await grant.save() } }
    : { error: "access_denied" };
  await provider.interactionFinished(request, response, result);
}).listen(port, "127.0.0.1", () => console.log("ready"));

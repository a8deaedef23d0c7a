// Runs oidc-provider with one client. See CertifiedProvider in openid.py.

const [library, issuer, redirectUri, clientId, clientSecret] = process.argv.slice(2);
const { default: Provider } = await import(library);

const GROUPS = { ada: ["it-admins", "everyone"], grace: ["payroll", "everyone"] };

const provider = new Provider(issuer, {
  clients: [{ client_id: clientId, client_secret: clientSecret, redirect_uris: [redirectUri] }],
  claims: { openid: ["sub"], profile: ["preferred_username", "groups"], email: ["email"] },
  pkce: { required: () => true },
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({ sub: id, preferred_username: id, email: `${id}@example.com`, groups: GROUPS[id] }),
  }),
});

// Its sign-in page would fetch a font from the internet.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});

provider.listen(new URL(issuer).port, "127.0.0.1");

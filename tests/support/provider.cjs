// An OpenID provider on loopback. A login such as `ann+finance` is ann@example.com, in the group finance.
const http = require("node:http");

const server = http.createServer().listen(0, "127.0.0.1", async () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const { default: Provider } = await import(process.argv[2]);
  const claimsOf = (sub, [name, ...groups]) => ({ sub, email: `${name}@example.com`, email_verified: name !== "eve", groups });
  const provider = new Provider(issuer, {
    clients: [{ client_id: "sayso", client_secret: "shared", application_type: "native", redirect_uris: ["http://127.0.0.1/sign-in/return"] }],
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    findAccount: (context, sub) => ({ accountId: sub, claims: () => claimsOf(sub, sub.split("+")) }),
  });
  // Its own pages would fetch a font from elsewhere.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
  });
  server.on("request", provider.callback());
  console.log(`ISSUER ${issuer}`);
});

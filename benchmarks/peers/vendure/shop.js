// Vendure on its defaults, with the job queue in PostgreSQL. Run as `node shop.js setup|server|worker`.
const cluster = require("node:cluster");
const vendure = require("@vendure/core");

const config = {
  apiOptions: { hostname: "127.0.0.1", port: Number(process.env.PORT) },
  authOptions: { tokenMethod: "bearer", superadminCredentials: { identifier: "bench", password: process.env.PASSWORD } },
  dbConnectionOptions: { type: "postgres", ...JSON.parse(process.env.DATABASE), synchronize: process.argv[2] === "setup" },
  logger: new vendure.DefaultLogger({ level: vendure.LogLevel.Error }),
  paymentOptions: { paymentMethodHandlers: [vendure.dummyPaymentHandler] },
  plugins: [vendure.DefaultJobQueuePlugin],
};

const basics = {
  defaultLanguage: "en",
  defaultZone: "Europe",
  countries: [{ name: "Germany", code: "DE", zone: "Europe" }],
  taxRates: [{ name: "Standard", percentage: 19 }],
  shippingMethods: [{ name: "Post", price: 0 }],
  paymentMethods: [],
  collections: [],
};

const roles = {
  async setup() {
    const app = await vendure.bootstrap(config);
    await app.get(vendure.Populator).populateInitialData(basics);
    await app.close();
    process.exit();
  },
  async server() {
    if (!cluster.isPrimary) return vendure.bootstrap(config);
    for (let started = 0; started < require("node:os").availableParallelism(); started++) {
      await new Promise((listening) => cluster.fork().on("listening", listening));
    }
    console.log("ready");
  },
  async worker() {
    await (await vendure.bootstrapWorker(config)).startJobQueue();
  },
};
roles[process.argv[2]]();

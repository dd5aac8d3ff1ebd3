// The MCP server of a made-up coffee roastery that sells to cafés. Each task gets a new one.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";
import { listen } from "../../test/support/loopback.ts";

const RECORDS = {
  customers: [
    { id: "C11", name: "Harbour Cafe", city: "Kiel", phone: "0431 555 0142" },
    { id: "C12", name: "Old Mill Bakery", city: "Bremen", phone: "0421 555 0177" },
    { id: "C13", name: "Hotel Linden", city: "Leipzig", phone: "0341 555 0119" },
    { id: "C14", name: "Platform Nine Kiosk", city: "Erfurt", phone: "0361 555 0163" },
  ],
  products: [
    { name: "House Blend", bags_in_stock: 140, euros_per_bag: 18 },
    { name: "Espresso", bags_in_stock: 63, euros_per_bag: 21 },
    { name: "Decaf", bags_in_stock: 7, euros_per_bag: 23 },
    { name: "Kenya Filter", bags_in_stock: 38, euros_per_bag: 27 },
  ],
  orders: [
    { id: 5201, customer_id: "C11", product: "Espresso", bags: 12, status: "delivered", carrier: "DHL" },
    { id: 5202, customer_id: "C12", product: "House Blend", bags: 30, status: "shipped", carrier: "GLS" },
    { id: 5203, customer_id: "C13", product: "Kenya Filter", bags: 16, status: "open" },
    { id: 5204, customer_id: "C14", product: "Decaf", bags: 4, status: "open" },
    { id: 5205, customer_id: "C11", product: "House Blend", bags: 25, status: "open" },
    { id: 5206, customer_id: "C14", product: "Espresso", bags: 9, status: "shipped", carrier: "UPS" },
  ],
  invoices: [
    { id: "R-880", customer_id: "C11", euros: 252, status: "paid" },
    { id: "R-881", customer_id: "C12", euros: 540, status: "unpaid" },
    { id: "R-882", customer_id: "C13", euros: 432, status: "unpaid" },
    { id: "R-883", customer_id: "C14", euros: 189, status: "paid" },
  ],
};

const fold = (value) => String(value).normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function findOne(rows, key, value, what) {
  const row = rows.find((one) => fold(one[key]) === fold(value));
  if (!row) throw new Error(`There is no ${what} ${value}.`);
  return row;
}

/** A tool with `write` returns the record that it made or changed. */
function toolsOver({ customers, products, orders, invoices }) {
  const customer = (id) => findOne(customers, "id", id, "customer with the id");
  const product = (name) => findOne(products, "name", name, "product");
  const order = (id) => findOne(orders, "id", id, "order");
  const ofCustomer = (rows, id) => (id ? rows.filter((row) => row.customer_id === customer(id).id) : rows);
  const customerId = z.string().describe("From find_customers");
  const count = z.number().int().positive();
  return {
    find_customers: {
      description: "Find customers by a part of their name. Gives each one's id, city and phone number.",
      input: { name: z.string() },
      read: ({ name }) => customers.filter((one) => fold(one.name).includes(fold(name))),
    },
    list_products: { description: "List the coffees, with their stock and price.", input: {}, read: () => products },
    get_order: {
      description: "Get one order by its number.",
      input: { order_id: count },
      read: ({ order_id }) => order(order_id),
    },
    list_orders: {
      description: "List the orders of one customer, or all.",
      input: { customer_id: customerId.optional() },
      read: ({ customer_id }) => ofCustomer(orders, customer_id),
    },
    list_invoices: {
      description: "List the invoices of one customer, or all.",
      input: { customer_id: customerId.optional() },
      read: ({ customer_id }) => ofCustomer(invoices, customer_id),
    },
    create_order: {
      description: "Place an order for a customer.",
      input: { customer_id: customerId, product: z.string(), bags: count },
      write(args) {
        const made = { customer_id: customer(args.customer_id).id, product: product(args.product).name };
        orders.push({ id: orders.at(-1).id + 1, ...made, bags: args.bags, status: "open" });
        return orders.at(-1);
      },
    },
    cancel_order: {
      description: "Cancel an order.",
      input: { order_id: count },
      write: ({ order_id }) => Object.assign(order(order_id), { status: "cancelled" }),
    },
    mark_invoice_paid: {
      description: "Record that an invoice was paid.",
      input: { invoice_id: z.string() },
      write: ({ invoice_id }) => Object.assign(findOne(invoices, "id", invoice_id, "invoice"), { status: "paid" }),
    },
    plan_roast: {
      description: "Have more bags of a coffee roasted.",
      input: { product: z.string(), bags: count },
      write: (args) => ({ product: product(args.product).name, bags: args.bags, status: "planned" }),
    },
  };
}

/** `writes` gets each change, as the record with its tool's name in `kind`. */
export async function startShop() {
  const tools = toolsOver(structuredClone(RECORDS));
  const writes = [];
  const { origin, close } = await listen(async (request, response, body) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const server = new McpServer({ name: "shop", version: "1" });
    for (const [name, { description, input, read, write }] of Object.entries(tools)) {
      server.registerTool(name, { description, inputSchema: input, annotations: { readOnlyHint: !write } }, (args) => {
        const result = (read ?? write)(args);
        if (write) writes.push({ kind: name, ...result });
        return { content: [{ type: "text", text: JSON.stringify(result) }] };
      });
    }
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    response.on("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response, JSON.parse(body));
  });
  return { url: `${origin}/mcp`, writes, close };
}

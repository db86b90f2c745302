import type { Wire } from "../core/model.ts";
import { azure } from "./clouds/azure.ts";
import { bedrock } from "./clouds/bedrock.ts";
import { CHATGPT_SIGN_IN } from "./clouds/chatgpt.ts";
import type { Cloud } from "./clouds/cloud.ts";
import { vertexClaude, vertexGemini } from "./clouds/vertex.ts";

export interface Provider {
  origin: string;
  /** The path of each wire that the provider's own docs offer, the preferred one first. */
  paths: Partial<Record<Wire, string>>;
  /** The variables that can hold a key. The first that is set is used. */
  keys: string[];
  /** Moves the first wire, and the others with it. */
  urlVariable: string;
  /** The variable of a subscription's token, which only the vendor's own agent may use. */
  subscription?: string;
  /** Its name in the list of prices, if it is there. */
  priceList?: string;
  /** Whether every answer says what it cost, so that a budget needs no list price. */
  statesCost?: true;
  /** Whether its users name their models themselves, so that only an answer tells which one is behind a name. */
  hasDeployments?: true;
  /** The variable of each header that its vendor's SDK reads. */
  headerVariables?: Record<string, string>;
  /** A variable that holds any headers, one on a line. */
  customHeaders?: string;
  /** Where a key is tested for nothing, if its list of models is open to all. */
  keyPath?: string;
  /** For a cloud, whose address and credentials come from its own variables and SDK. */
  cloud?: Cloud;
}

export const CATALOG: Readonly<Record<string, Provider>> = {
  openai: {
    origin: "https://api.openai.com",
    paths: { responses: "/v1", openai: "/v1" },
    keys: ["OPENAI_API_KEY"],
    urlVariable: "OPENAI_BASE_URL",
    subscription: CHATGPT_SIGN_IN,
    priceList: "openai",
    headerVariables: { "openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID" },
  },
  anthropic: {
    origin: "https://api.anthropic.com",
    paths: { anthropic: "" },
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    urlVariable: "ANTHROPIC_BASE_URL",
    subscription: "CLAUDE_CODE_OAUTH_TOKEN",
    priceList: "anthropic",
    headerVariables: { "anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID" },
    customHeaders: "ANTHROPIC_CUSTOM_HEADERS",
  },
  google: {
    origin: "https://generativelanguage.googleapis.com",
    paths: { google: "", openai: "/v1beta/openai" },
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
    urlVariable: "GOOGLE_GEMINI_BASE_URL",
    priceList: "google",
  },
  openrouter: {
    origin: "https://openrouter.ai",
    paths: { openai: "/api/v1", responses: "/api/v1", anthropic: "/api" },
    keys: ["OPENROUTER_API_KEY"],
    urlVariable: "OPENROUTER_BASE_URL",
    priceList: "openrouter",
    statesCost: true,
    keyPath: "/key",
  },
  ollama: {
    origin: "http://127.0.0.1:11434",
    paths: { openai: "/v1", responses: "/v1", anthropic: "" },
    keys: ["OLLAMA_API_KEY"],
    urlVariable: "OLLAMA_HOST",
  },
  vllm: {
    origin: "http://127.0.0.1:8000",
    paths: { openai: "/v1", responses: "/v1", anthropic: "" },
    keys: ["VLLM_API_KEY"],
    urlVariable: "VLLM_BASE_URL",
  },
  deepseek: {
    origin: "https://api.deepseek.com",
    paths: { openai: "", responses: "", anthropic: "/anthropic" },
    keys: ["DEEPSEEK_API_KEY"],
    urlVariable: "DEEPSEEK_BASE_URL",
    priceList: "deepseek",
  },
  moonshot: {
    origin: "https://api.moonshot.ai",
    paths: { openai: "/v1", anthropic: "/anthropic" },
    keys: ["MOONSHOT_API_KEY"],
    urlVariable: "MOONSHOT_BASE_URL",
    priceList: "moonshotai",
  },
  zai: {
    origin: "https://api.z.ai",
    paths: { openai: "/api/paas/v4", anthropic: "/api/anthropic" },
    keys: ["ZAI_API_KEY"],
    urlVariable: "ZAI_BASE_URL",
    priceList: "zai",
  },
  minimax: {
    origin: "https://api.minimax.io",
    paths: { openai: "/v1", anthropic: "/anthropic" },
    keys: ["MINIMAX_API_KEY"],
    urlVariable: "MINIMAX_BASE_URL",
    priceList: "minimax",
  },
  qwen: {
    origin: "https://dashscope-intl.aliyuncs.com",
    paths: { openai: "/compatible-mode/v1", responses: "/compatible-mode/v1", anthropic: "/apps/anthropic" },
    keys: ["DASHSCOPE_API_KEY"],
    urlVariable: "DASHSCOPE_BASE_URL",
  },
  mimo: {
    origin: "https://api.xiaomimimo.com",
    paths: { openai: "/v1", anthropic: "/anthropic" },
    keys: ["MIMO_API_KEY"],
    urlVariable: "MIMO_BASE_URL",
  },
  bedrock: {
    origin: "",
    paths: { anthropic: "" },
    keys: ["AWS_BEARER_TOKEN_BEDROCK"],
    urlVariable: "ANTHROPIC_BEDROCK_BASE_URL",
    priceList: "aws",
    cloud: bedrock,
  },
  vertex: {
    origin: "",
    paths: { google: "" },
    keys: ["CLOUDSDK_AUTH_ACCESS_TOKEN"],
    urlVariable: "GOOGLE_VERTEX_BASE_URL",
    priceList: "google",
    cloud: vertexGemini,
  },
  "vertex-anthropic": {
    origin: "",
    paths: { anthropic: "" },
    keys: ["CLOUDSDK_AUTH_ACCESS_TOKEN"],
    urlVariable: "ANTHROPIC_VERTEX_BASE_URL",
    priceList: "google",
    cloud: vertexClaude,
  },
  azure: {
    origin: "",
    paths: { responses: "", openai: "" },
    keys: ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"],
    urlVariable: "AZURE_OPENAI_ENDPOINT",
    priceList: "azure",
    hasDeployments: true,
    cloud: azure,
  },
};

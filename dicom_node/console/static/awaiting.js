import { watch } from "./server.js";

watch(0, () => location.reload());

bool plugin_finds_nan();

int main() { return plugin_finds_nan() ? 0 : 1; }

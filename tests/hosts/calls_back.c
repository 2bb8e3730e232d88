/* A library that runs the host's code while the loader's lock is held. */
void called_back(void);

__attribute__((constructor)) static void on_load(void) {
    called_back();
}

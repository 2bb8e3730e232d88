/* Takes the place of libiberty's safe-ctype, whose licence, unlike that of the demanglers which use
 * it, has no exception for linking. */
#define SAFE_CTYPE_H
#define ISDIGIT(c) ((c) >= '0' && (c) <= '9')
#define ISLOWER(c) ((c) >= 'a' && (c) <= 'z')
#define ISUPPER(c) ((c) >= 'A' && (c) <= 'Z')
#define ISALNUM(c) (ISDIGIT(c) || ISLOWER(c) || ISUPPER(c))

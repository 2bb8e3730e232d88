#pragma once

#define __LARGE64_FILES 1

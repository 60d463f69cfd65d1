#pragma once

#include "data/image_list.hpp"
#include "data/list_table.hpp"

namespace reverie {

/// The class of each row, from the column that the user has `chosen`, or else from the evident one.
Labelling classes_in(const ListTable& table, std::size_t path_column, const std::string& chosen);

}  // namespace reverie

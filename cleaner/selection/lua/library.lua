-- What a script can reach. It is an allow-list, made anew for every call, so nothing passes from one to the next.
-- Where gopher-lua, which k8s-cleaner runs, answers differently from the reference Lua, its answer is given.
-- Scripts can redefine string methods, so the sandbox's own Lua files never call one.

local find, format, gsub, sub = string.find, string.format, string.gsub, string.sub
local floor, unpack = math.floor, unpack or table.unpack

local function copy(original)
  local result = {}
  for key, value in next, original do result[key] = value end
  return result
end

-- Makes copies of one table. A constructor is several times quicker than a loop, and this runs for every object.
local function copier(original)
  local fields = {}
  for name in next, original do fields[#fields + 1] = name .. " = original." .. name end
  local source = "local original = ... return function() return {" .. table.concat(fields, ",") .. "} end"
  return (loadstring or load)(source)(original)
end

local function pick(library, names)
  local result = {}
  for name in string.gmatch(names, "%S+") do result[name] = library[name] end
  return result
end

local function expect(kind, value, position, name)
  if type(value) ~= kind then
    error(format("bad argument #%d to '%s' (%s expected, got %s)", position, name, kind, type(value)), 3)
  end
  return value
end

-- Numbers and text

local function text(value)
  if type(value) ~= "number" then return tostring(value) end
  if value == floor(value) and value > -2 ^ 63 and value < 2 ^ 63 then return format("%d", value) end
  for digits = 15, 16 do
    local short = format("%." .. digits .. "g", value)
    if tonumber(short) == value then return short end
  end
  return format("%.17g", value)
end

local function number(value, base)
  -- Otherwise a commit named 12e345, or the word "inf", would be read as a number.
  if type(value) == "string" and not base and not find(value, ".", 1, true) then
    if not (find(value, "^%s*[-+]?%d+%s*$") or find(value, "^%s*0[xX]%x+%s*$")) then return nil end
  end
  return tonumber(value, base)
end

local function format_anything(template, ...)
  local values, position = {...}, 0
  template = gsub(expect("string", template, 1, "format"), "%%([-+ #%d.]*)(.)", function(flags, verb)
    if verb == "%" then return end
    position = position + 1
    if verb == "s" or verb == "v" then
      values[position] = text(values[position])
      return "%" .. flags .. "s"
    end
  end)
  return (format(template, unpack(values, 1, position)))
end

local function concat(list, separator, first, last)
  local parts = copy(expect("table", list, 1, "concat"))
  for index, part in next, parts do
    if type(part) == "number" then parts[index] = text(part) end
  end
  return (table.concat(parts, separator, first, last or #list))
end

-- Tables

-- In gopher-lua it is the order of insertion, which for objects from the API server is that of their names.
local function ordered_pairs(values)
  local keys, names, others = {}, {}, {}
  for key in next, expect("table", values, 1, "pairs") do
    local group = type(key) == "string" and names or type(key) == "number" and keys or others
    group[#group + 1] = key
  end
  table.sort(keys)
  table.sort(names)
  for index = 1, #names do keys[#keys + 1] = names[index] end
  for index = 1, #others do keys[#keys + 1] = others[index] end
  local position = 0
  return function()
    while position < #keys do
      position = position + 1
      local value = rawget(values, keys[position])
      if value ~= nil then return keys[position], value end
    end
  end, values, nil
end

local function set_metatable(value, metatable)
  -- It would run during the call for another object.
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then error("__gc is not available", 2) end
  return (setmetatable(value, metatable))
end

-- Time. The process's zone is UTC.

local TIME_FIELDS = {year = false, month = false, day = false, hour = 12, min = 0, sec = 0}

local function weekday(time) return (floor(time / 86400) + 3) % 7 + 1 end
local function thursday(template, time) return os.date(template, time + (4 - weekday(time)) * 86400) end

-- In terms of C89, which is all that os.date is sure to know.
local DATE_FORMATS = {
  c = "%d %b %y %H:%M UTC", D = "%m/%d/%y", F = "%Y-%m-%d", n = "\n", r = "%I:%M:%S %p", R = "%H:%M", t = "\t",
  T = "%H:%M:%S", z = "+0000", Z = "UTC",
  e = function(time) return (gsub(os.date("%d", time), "^0", " ")) end,
  g = function(time) return thursday("%y", time) end,
  G = function(time) return thursday("%Y", time) end,
  l = function(time) return (gsub(os.date("%I", time), "^0", "")) end,
  P = function(time) return string.lower(os.date("%p", time)) end,
  u = function(time) return text(weekday(time)) end,
  V = function(time) return format("%02d", floor((thursday("%j", time) + 6) / 7)) end,
}
for letter in string.gmatch("aAbBdHIjmMpSUwWxXyY%", ".") do DATE_FORMATS[letter] = "%" .. letter end

-- An unreadable time must not be treated as one long ago.
local function time_of(fields)
  local whole = {isdst = false}
  expect("table", fields, 1, "time")
  for name, default in next, TIME_FIELDS do
    whole[name] = tonumber(fields[name] or default)
    if not whole[name] then error(format("field '%s' is missing or not a number in date table", name), 2) end
  end
  return os.time(whole) or -1
end

local function difftime(later, earlier)
  later, earlier = tonumber(later) or later, tonumber(earlier) or earlier
  return floor(expect("number", later, 1, "difftime")) - floor(expect("number", earlier, 2, "difftime"))
end

local function date_of(template, time)
  time = floor(expect("number", tonumber(time) or time, 2, "date"))
  template = gsub(expect("string", template, 1, "date"), "^!+", "")
  if sub(template, 1, 2) == "*t" then return os.date("!*t", time) end
  return (gsub(template, "%%(%-?)(.)", function(unpadded, letter)
    local rule = DATE_FORMATS[letter]
    local part = rule and (type(rule) == "function" and rule(time) or os.date(rule, time))
    return part and unpadded == "-" and gsub(part, "^[0 ]+(.)", "%1") or part
  end))
end

-- The environment

local BASE = pick(_G, "assert error getmetatable ipairs next pcall rawequal rawget rawset select type xpcall")
BASE._VERSION, BASE.unpack, BASE.pairs, BASE.setmetatable = "Lua 5.1", unpack, ordered_pairs, set_metatable
BASE.tostring, BASE.tonumber = text, number
function BASE.collectgarbage() collectgarbage() end

local STRING = pick(string, "byte char find gmatch gsub len lower match rep reverse sub upper")
STRING.format, STRING.gfind = format_anything, string.gmatch

local TABLE = pick(table, "insert remove sort")
TABLE.concat = concat
function TABLE.getn(list) return #expect("table", list, 1, "getn") end
function TABLE.maxn(list)
  local greatest = 0
  for key in next, expect("table", list, 1, "maxn") do
    if type(key) == "number" and key > greatest then greatest = key end
  end
  return greatest
end

local MATH = pick(math, [[abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log
  max min modf pi pow rad sin sinh sqrt tan tanh]])
MATH.mod, MATH.log10 = math.fmod, math.log10 or function(value) return math.log(value, 10) end

local COROUTINE = pick(coroutine, "create resume running status wrap yield")

local new_base, new_string, new_table = copier(BASE), copier(STRING), copier(TABLE)
local new_math, new_coroutine = copier(MATH), copier(COROUTINE)

local function environment(now, seed, print)
  local globals, started = new_base(), os.clock()
  globals._G, globals.print = globals, print
  globals.string, globals.table, globals.math = new_string(), new_table(), new_math()
  globals.coroutine = new_coroutine()
  globals.os = {
    clock = function() return os.clock() - started end,
    date = function(template, ...)
      if select("#", ...) == 0 then return (date_of(template or "%c", now)) end
      return (date_of(template, ...))
    end,
    difftime = difftime,
    time = function(fields) return fields == nil and now or time_of(fields) end,
  }
  function globals.math.randomseed(value) seed = value end
  function globals.math.random(...)
    if seed then math.randomseed(seed) end
    seed = nil
    return (math.random(...))
  end
  debug.setmetatable("", {__index = globals.string})
  return globals
end

return {environment = environment, text = text}

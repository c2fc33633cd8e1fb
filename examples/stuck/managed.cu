// Objects in managed memory work on the host, and give "illegal memory access" on the device.
#include "stuck.hpp"

struct Managed {
    static void *operator new(std::size_t size)
    {
        void *memory = nullptr;
        check(cudaMallocManaged(&memory, size));
        return memory;
    }

    static void operator delete(void *memory) { cudaFree(memory); }
};

// The device cannot call these destructors, and vtfix never runs them there.
VTFIX_QUIET_BEGIN
struct Account : Managed {
    virtual ~Account() = default;
    __host__ __device__ virtual void end_month() = 0;
    int balance = 1000;
};

struct Savings : Account {
    __host__ __device__ void end_month() override { balance += balance / 100; }
};

struct Checking : Account {
    __host__ __device__ void end_month() override { balance -= 5; }
};
VTFIX_QUIET_END

VTFIX_CLASSES(accounts, Savings, Checking);

__global__ void end_month(Account *account)
{
    account->end_month();
}

static void example()
{
    const vtfix::registry types(accounts);
    const std::unique_ptr<Account> savings(new Savings), checking(new Checking);
    {
        const vtfix::on_device guard(types, savings.get());
        end_month<<<1, 1>>>(savings.get());
        check(cudaGetLastError());
    }

    const std::vector<Account *> all = {savings.get(), checking.get()};
    {
        const vtfix::on_device guard(types, all.data(), all.size());
        for (Account *account : all)
            end_month<<<1, 1>>>(account);
        check(cudaGetLastError());
    }

    // They are the host's again.
    savings->end_month();
    checking->end_month();

    Savings three_months;
    Checking two_months;
    for (int month = 0; month < 3; month++)
        three_months.end_month();
    for (int month = 0; month < 2; month++)
        two_months.end_month();
    compare("savings", savings->balance, three_months.balance);
    compare("checking", checking->balance, two_months.balance);
}

int main()
{
    return run(example);
}
